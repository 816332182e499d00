package rewrite

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

// Footer keys that say more about the columns than Parquet's own schema does.
const (
	arrowSchema = "ARROW:schema"
	geoParquet  = "geo"
	vOrder      = "com.microsoft.parquet.vorder."
)

// schemaHints describe the schema and not the rows, so they hold for any file with the same columns.
var schemaHints = []string{arrowSchema, "pandas", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema"}

// hintsConflict says whether columns that Parquet spells alike mean different things, as durations in two units do.
func hintsConflict(a, b map[string]string) error {
	if a[geoParquet] != b[geoParquet] {
		return errors.New("their GeoParquet metadata differs")
	}
	if a[arrowSchema] == b[arrowSchema] {
		return nil
	}
	theirs := arrowFields(b[arrowSchema])
	for _, mine := range arrowFields(a[arrowSchema]) {
		i := slices.IndexFunc(theirs, func(f arrow.Field) bool { return f.Name == mine.Name })
		if i >= 0 && !slices.Equal(arrowOnly(mine.Type), arrowOnly(theirs[i].Type)) {
			return fmt.Errorf("column %s is both %s and %s", mine.Name, mine.Type, theirs[i].Type)
		}
	}
	return nil
}

// arrowFields gives nothing for a hint that cannot be read, which Arrow's readers ignore too.
func arrowFields(hint string) []arrow.Field {
	message, err := base64.StdEncoding.DecodeString(hint)
	if err != nil || len(message) == 0 {
		return nil
	}
	reader, err := ipc.NewReader(bytes.NewReader(message))
	if err != nil {
		return nil
	}
	defer reader.Release()
	return reader.Schema().Fields()
}

// arrowOnly lists the types within t whose values Parquet's schema does not explain.
func arrowOnly(t arrow.DataType) (types []string) {
	if nested, ok := t.(arrow.NestedType); ok {
		for _, field := range nested.Fields() {
			types = append(types, arrowOnly(field.Type)...)
		}
	} else if t.ID() == arrow.DURATION {
		types = []string{t.String()}
	}
	return types
}

func withoutSchemaHints(keyValues map[string]string) map[string]string {
	return keysWhere(keyValues, func(key string) bool { return !slices.Contains(schemaHints, key) })
}

func withCalendarOf(keyValues, dated map[string]string) map[string]string {
	merged := keysWhere(keyValues, func(key string) bool { return !slices.Contains(calendarKeys, key) })
	maps.Copy(merged, keysWhere(dated, func(key string) bool { return slices.Contains(calendarKeys, key) }))
	return merged
}

func keysWhere(keyValues map[string]string, keep func(key string) bool) map[string]string {
	kept := map[string]string{}
	for key, value := range keyValues {
		if keep(key) {
			kept[key] = value
		}
	}
	return kept
}

// footerKeys decides what an output's footer inherits: the calendar, and where no
// table gives the schema, the schema hints and the keys on which all inputs agree.
type footerKeys map[string]string

func newFooterKeys(c *cohort, mergesSchemas bool) footerKeys {
	return keysWhere(c.keyValues, func(key string) bool {
		return slices.Contains(calendarKeys, key) || mergesSchemas && !strings.HasPrefix(key, vOrder)
	})
}

func (k footerKeys) narrow(input map[string]string) {
	for key, value := range k {
		if input[key] != value && !slices.Contains(calendarKeys, key) && !slices.Contains(schemaHints, key) {
			delete(k, key)
		}
	}
}
