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

// hiveClock is what decides how Hive reads a file's dates and timestamps.
type hiveClock struct {
	// keys is nil if the file has no dates or timestamps.
	keys map[string]string
	// byJava matters only with INT96.
	int96, byJava bool
}

func readHiveClock(file File) (clock hiveClock) {
	var visit func([]schema.Field)
	visit = func(fields []schema.Field) {
		for i := range fields {
			field := &fields[i]
			if clock.keys == nil && (field.Kind == schema.Date || field.Kind == schema.Timestamp) {
				clock.keys = map[string]string{}
			}
			clock.int96 = clock.int96 || field.Annotation == schema.Int96
			visit(field.Fields)
		}
	}
	visit(file.Fields)
	clock.byJava = clock.int96 && strings.HasPrefix(file.CreatedBy, javaWriter)
	for _, key := range []string{hiveZoneKey, hiveProlepticKey, hiveLegacyZoneKey} {
		if value, found := file.KeyValues[key]; found && clock.keys != nil {
			clock.keys[key] = value
		}
	}
	return clock
}

func mergeHiveClocks(a, b hiveClock) (hiveClock, error) {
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
	return hiveClock{keys: a.keys, int96: a.int96 || b.int96, byJava: a.byJava || b.byJava}, nil
}

// CreatedBy names us as the writer of a new file, in words under which its timestamps keep their meaning.
func (f *Footer) CreatedBy() string {
	if f.clock.byJava {
		return javaWriter + " compatible " + CreatedBy
	}
	return CreatedBy
}
