package s3commit

import "testing"

func TestOnlyVersionsOfDeltaRSWithoutDynamoDBProveConditionalPut(t *testing.T) {
	for engine, want := range map[string]bool{
		"delta-rs.py-0.25.5": false, "delta-rs.py-1.0.0": false, "delta-rs:py-1.6.6": false, "delta-rs:0.32.1": false,
		"delta-rs:py-1.7.0": true, "delta-rs:py-1.10.0": true, "delta-rs:py-2.0.0": true, "delta-rs:1.0.0": true,
	} {
		if conditionalWriters.MatchString(engine) != want {
			t.Errorf("%s: want %v", engine, want)
		}
	}
}
