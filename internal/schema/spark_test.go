package schema

import "testing"

func TestSQLTypeNamesBecomeThoseOfSparksSchemas(t *testing.T) {
	for sql, want := range map[string]string{
		"BIGINT": "long", "int": "integer", "smallint": "short", "Timestamp_NTZ": "timestamp_ntz",
		"timestamp": "timestamp", "DECIMAL(38, 2)": "decimal(38,2)",
	} {
		if got, known := ParseSparkSQL(sql); !known || got.SparkName() != want {
			t.Errorf("%s became %s", sql, got.SparkName())
		}
	}
	for _, name := range []string{"", "decimal(39,0)", "decimal(0,0)", "decimal(2,3)", "decimal(5,2)x", "array<int>"} {
		if _, known := ParseSparkSQL(name); known {
			t.Errorf("%q was accepted", name)
		}
	}
}
