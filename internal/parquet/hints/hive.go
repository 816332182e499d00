package hints

import (
	"errors"
	"fmt"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

const (
	// CreatedBy names us in the pattern that Java readers must be able to parse before they trust statistics.
	CreatedBy = "desilt version 1.0.0 (build go)"
	// Hive, Impala and Spark decide whether to shift INT96 by a time zone from whether created_by starts so.
	javaWriter = "parquet-mr"
)

// hiveTimeRules is what decides how Hive reads a file's dates and timestamps.
type hiveTimeRules struct {
	// keys is nil if the file has no dates or timestamps.
	keys map[string]string
	// byJava matters only with INT96.
	int96, byJava bool
}

func readHiveTimeRules(file File) hiveTimeRules {
	isTime := func(f *schema.Field) bool { return f.Kind == schema.Date || f.Kind == schema.Timestamp }
	if !schema.Any(file.Fields, isTime) {
		return hiveTimeRules{}
	}
	int96 := schema.Any(file.Fields, func(f *schema.Field) bool { return f.Annotation == schema.Int96 })
	keys := map[string]string{}
	for _, key := range []string{HiveZone, HiveProleptic, HiveLegacyZone} {
		if value, found := file.KeyValues[key]; found {
			keys[key] = value
		}
	}
	return hiveTimeRules{keys: keys, int96: int96, byJava: int96 && strings.HasPrefix(file.CreatedBy, javaWriter)}
}

func mergeHiveTimeRules(a, b hiveTimeRules) (hiveTimeRules, error) {
	if a.keys == nil {
		return b, nil
	}
	if b.keys == nil {
		return a, nil
	}
	if key, found := firstDifference(a.keys, b.keys); found {
		return a, fmt.Errorf("they differ in how Hive reads times: %s is %q and %q", key, a.keys[key], b.keys[key])
	}
	if a.int96 && b.int96 && a.byJava != b.byJava {
		return a, errors.New("parquet-mr wrote only one, so Hive shifts only its INT96 timestamps by a time zone")
	}
	return hiveTimeRules{keys: a.keys, int96: a.int96 || b.int96, byJava: a.byJava || b.byJava}, nil
}

// CreatedBy returns created_by for a new file. It names Desilt, and starts as the inputs' did where Hive looks at that.
func (f *Footer) CreatedBy() string {
	if f.hive.byJava {
		return javaWriter + " compatible " + CreatedBy
	}
	return CreatedBy
}
