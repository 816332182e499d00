package hints

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"testing"

	"github.com/desilt/desilt/internal/schema"
)

var (
	text    = schema.Type{Kind: schema.String}
	entry   = []schema.Field{{Name: "key", Type: text}, {Name: "value", Type: text}}
	columns = []schema.Field{
		{Name: "city", Type: text},
		{Name: "at", Type: schema.Type{Kind: schema.Timestamp, Unit: schema.Nanos, Annotation: schema.Int96}},
		{Name: "tags", Type: schema.Type{Kind: schema.Map, Fields: entry}},
	}
)

const (
	pandasText = `{"index_columns":[{"kind":"range","name":"n","start":0,"stop":3,"step":1}],"columns":[
		{"name":"city","pandas_type":"categorical","numpy_type":"int8",
		"metadata":{"num_categories":2,"ordered":true}}]}`
	sparkText = `{"type":"struct","fields":[{"name":"city","type":"string"},{"name":"at","type":"timestamp"},
		{"name":"tags","type":{"type":"map","keyType":"string","valueType":"string"}}]}`
	geoText = `{"columns":{"city":{"bbox":[0,0,1,1],"geometry_types":["Point"]}}}`
)

// FuzzHints checks that no footer makes us panic, and that what we write is read back as it was meant.
func FuzzHints(f *testing.F) {
	fields, _ := impliedFields(columns)
	fields[0].codes = integerType(8, true)
	message, _ := base64.StdEncoding.DecodeString(encodeArrow(fields, map[string]string{pandasKey: pandasText}))
	for cut := 0; cut <= len(message); cut += 8 {
		f.Add(message[:cut], pandasText, sparkText, geoText)
	}
	sound := Read(File{Fields: columns, KeyValues: map[string]string{sparkKey: sparkText, geoKey: geoText}})
	f.Fuzz(func(t *testing.T, arrow []byte, pandas, spark, geo string) {
		file := File{Fields: columns, Rows: 3, KeyValues: map[string]string{
			arrowKey: base64.StdEncoding.EncodeToString(arrow), pandasKey: pandas, sparkKey: spark, geoKey: geo,
		}}
		footer := Read(file)
		footer.Categoricals()
		for _, other := range []*Footer{footer, sound} {
			if merged, err := Merge(footer, other, columns); err == nil {
				merged.Signature()
			}
		}
		file.KeyValues = footer.KeyValues(Output{Rows: 3})
		if again := Read(file).KeyValues(Output{Rows: 3}); !reflect.DeepEqual(again, file.KeyValues) {
			t.Errorf("%q became %q", file.KeyValues, again)
		}
	})
}

func TestAHintThatCannotBeReadIsKeptAndMustBeEqual(t *testing.T) {
	for _, key := range []string{arrowKey, pandasKey, sparkKey, geoKey} {
		read := func(value string, fields []schema.Field) *Footer {
			return Read(File{Fields: fields, KeyValues: map[string]string{key: value}})
		}
		merged, err := Merge(read("?", columns), read("?", columns), columns)
		if err != nil || merged.KeyValues(Output{})[key] != "?" {
			t.Errorf("%s was not kept: %v", key, err)
		}
		for _, other := range []*Footer{read("!", columns), read("?", columns[:1])} {
			if _, err := Merge(read("?", columns), other, columns); err == nil {
				t.Errorf("%s was put on a file that it does not describe", key)
			}
		}
	}
}

func TestInt96OfJavaWritersStaysApartFromThatOfOthers(t *testing.T) {
	java := Read(File{Fields: columns, CreatedBy: "parquet-mr version 1.16.0"})
	impala := Read(File{Fields: columns, CreatedBy: "impala version 4.4.0"})
	if _, err := Merge(java, impala, columns); err == nil {
		t.Error("they were merged")
	}
	ours := Read(File{Fields: columns, CreatedBy: java.CreatedBy()})
	if _, err := Merge(java, ours, columns); err != nil {
		t.Errorf("our output does not merge with its inputs' like: %v", err)
	}
}

func TestABoxThatCrossesTheAntimeridianIsDropped(t *testing.T) {
	plain, _ := readGeo(geoText)
	crossing, _ := readGeo(`{"columns":{"city":{"bbox":[170,0,-170,1],"geometry_types":[]}}}`)
	merged, err := mergeGeo(plain, crossing)
	if want := `{"columns":{"city":{"geometry_types":[]}}}`; err != nil || merged.encode() != want {
		t.Errorf("got %v and %v", merged, err)
	}
}

func TestEachOutputGetsItsPartOfARangeIndex(t *testing.T) {
	footer := Read(File{Fields: columns, Rows: 3, KeyValues: map[string]string{pandasKey: pandasText}})
	part, err := readPandas(footer.KeyValues(Output{FirstRow: 1, Rows: 2})[pandasKey], 2)
	if err != nil || part.index == nil || part.index.Start != 1 || part.index.Stop != 3 {
		t.Errorf("got %+v and %v", part, err)
	}
}

func TestFilesShareAFooterOnlyIfTheirRowCountsDoNotMatter(t *testing.T) {
	fields, _ := impliedFields(columns)
	file := func(name string, rows int64, rest string) File {
		pandas := fmt.Sprintf(`{"index_columns": [{"kind": "range", "name": %s, "start": 0, "stop": %d, "step": 1}]%s}`,
			name, rows, rest)
		arrow := encodeArrow(fields, map[string]string{pandasKey: pandas})
		return File{Fields: columns, Rows: rows, KeyValues: map[string]string{pandasKey: pandas, arrowKey: arrow}}
	}
	const plain = `, "columns": []`
	short := file("null", 3, plain)
	long := file("null", 30000, plain)
	if SpellingWithoutRange(short) != SpellingWithoutRange(long) || Read(short).DependsOnRows() {
		t.Error("unnamed ranges are each decoded")
	}
	if Read(short).Signature() != Read(long).Signature() {
		t.Error("files share a footer that they do not have")
	}
	if SpellingWithoutRange(short) == SpellingWithoutRange(file("null", 3, plain+`, "attributes": {"a": 1}`)) {
		t.Error("more than the range is left out")
	}
	misfit := file(`"n"`, 3, plain)
	misfit.Rows = 4
	for name, file := range map[string]File{"named": file(`"n"`, 3, plain), "misfit": misfit, "odd": file("null", 3, "")} {
		if !Read(file).DependsOnRows() {
			t.Errorf("the %s range is taken to hold for any file", name)
		}
	}
}
