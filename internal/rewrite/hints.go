package rewrite

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/desilt/desilt/internal/schema"
)

// Footer keys that say more about the columns than Parquet's own schema does.
const (
	arrowSchema = "ARROW:schema"
	geoParquet  = "geo"
	vOrder      = "com.microsoft.parquet.vorder."
)

// schemaHints describe the schema and not the rows, so they hold for any file with the same columns.
var schemaHints = []string{arrowSchema, "pandas", "org.apache.spark.sql.parquet.row.metadata", "parquet.avro.schema", "avro.schema"}

// hintsHold says whether a file's columns would mean the same under the output's footer keys.
// Parquet spells durations in any unit as plain numbers, for one.
func hintsHold(output, input map[string]string, columns []schema.Field) error {
	if output[geoParquet] != input[geoParquet] {
		return errors.New("their GeoParquet metadata differs")
	}
	if output[arrowSchema] == input[arrowSchema] {
		return nil
	}
	after, before := arrowMeanings(output[arrowSchema]), arrowMeanings(input[arrowSchema])
	for i := range columns {
		if name := columns[i].Name; !slices.Equal(before[name], after[name]) {
			return fmt.Errorf("column %s would change from %s to %s for Arrow's readers", name, spell(before[name]), spell(after[name]))
		}
	}
	return nil
}

func spell(meanings []string) string { return cmp.Or(strings.Join(meanings, ", "), "its stored type") }

// arrowMeanings gives, by column, the types whose values Parquet's schema does not explain.
func arrowMeanings(hint string) map[string][]string {
	meanings := map[string][]string{}
	for _, field := range arrowFields(hint) {
		meanings[field.Name] = slices.Sorted(slices.Values(arrowOnly(field)))
	}
	return meanings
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

func arrowOnly(field arrow.Field) (types []string) {
	extension, _ := field.Metadata.GetValue(ipc.ExtensionTypeKeyName)
	parameters, _ := field.Metadata.GetValue(ipc.ExtensionMetadataKeyName)
	switch t := field.Type.(type) {
	case arrow.ExtensionType:
		types, extension, parameters = arrowOnly(arrow.Field{Type: t.StorageType()}), t.ExtensionName(), t.Serialize()
	case *arrow.DictionaryType:
		types = arrowOnly(arrow.Field{Type: t.ValueType})
	case *arrow.DurationType:
		types = []string{t.String()}
	case arrow.ListLikeType: // writers differ in what they call the element
		types = arrowOnly(t.ElemField())
	case arrow.NestedType:
		for _, child := range t.Fields() {
			for _, inner := range arrowOnly(child) {
				types = append(types, child.Name+": "+inner)
			}
		}
	}
	// Parquet has annotations of its own for these two.
	if extension != "" && extension != "arrow.uuid" && extension != "arrow.json" {
		types = append(types, extension+"("+parameters+")")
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
