package delta

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestStringsEndWhereTheLibrarySays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("\"\\\\aé\n"))).Draw(t, "text")
		s := scanner{data: append(marshal(text), `,"next":"\\"}`...)}
		if got := string(s.text()); got != text || s.peek() != ',' {
			t.Fatalf("read %q and stopped at %d: %v", got, s.pos, s.err)
		}
	})
}

func TestActionsSurviveWritingAndReading(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(1, -1, -1)
		a := fileAction{
			path:      text.Draw(t, "path"),
			partition: string(marshal(map[string]*string{"a": new(text.Draw(t, "value")), "b": nil})),
			stats:     string(marshal(jsonObject{"minValues": text.Draw(t, "min"), "numRecords": 7})),
			size:      rapid.Int64Min(0).Draw(t, "size"), time: rapid.Int64().Draw(t, "time"), rows: 7,
		}
		a.setExtras(
			rareFields{
				`{"a":"b"}`,
				text.Draw(t, "provider"),
				&vector{"u", "x", new(int64(1)), 2, 3},
				new(int64(4)),
				new(int64(5)),
			},
		)
		line := a.appendLine(nil)
		b, err := parseBlock(line, true)
		if err != nil || !json.Valid(line) || string(b.files[0].appendLine(nil)) != string(line) || b.files[0].rows != 7 {
			t.Fatalf("%s: %v", line, err)
		}
	})
}

func TestLayoutOfALineDoesNotMatter(t *testing.T) {
	text := "\r\n { \"future\" : [ 1, {\"a\":null} ] }\r\n\r\n" +
		"{\"txn\":null, \"add\" : { \"size\" : 3, \"p\\u0061th\" : \"a\\/b\", " +
		"\"stats\":\"{ \\\"numRecords\\\": 9 }\", \"tags\": null } }"
	b, err := parseBlock([]byte(text), false)
	if err != nil || len(b.files) != 1 || b.files[0].path != "a/b" || b.files[0].size != 3 || b.files[0].rows != 9 {
		t.Fatal(b, err)
	}
}

func TestEveryCutOfALineIsAnError(t *testing.T) {
	for _, line := range []string{addLine("a", vectorMember(1)), plainMeta(), oldProtocol} {
		for cut := 1; cut < len(line); cut++ {
			if _, err := parseBlock([]byte(line[:cut]), false); err == nil {
				t.Fatalf("%s passed", line[:cut])
			}
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	_, err := parseBlock([]byte(`{"a":`+strings.Repeat("[", 1e6)), false)
	wantError(t, err, "less nesting")
	nested := strings.Repeat(`{"type":"array","elementType":`, 100) + `"long"` + strings.Repeat("}", 100)
	_, _, err = parseSchema(`{"fields":[{"name":"a","type":`+nested+`}]}`, false)
	wantError(t, err, "levels deep")
}

func FuzzCommit(f *testing.F) {
	f.Add(
		[]byte(
			addLine("a%20b",
				vectorMember(1), `"partitionValues":{"p":"2024-01-01T00:00:00Z"},"tags":{"ZCUBE_ZORDER_BY":"[\"a\"]"}`),
		),
	)
	f.Add([]byte(removeLine("file:///a") + "\n" + oldProtocol + "\n" + plainMeta()))
	f.Add([]byte(`{"commitInfo":{"operationParameters":{"a":[1.5e3,true]}}}`))
	f.Add([]byte(addLine("a", `"stats":"{\"numRecords\":2,\"minValues\":{\"id\":-1},\"nullCount\":{\"id\":0}}"`)))
	f.Add([]byte(addLine("a",
		`"deletionVector":{"storageType":"i","pathOrInlineDv":"0123456789","sizeInBytes":7,"cardinality":1}`)))
	f.Add([]byte(`{"txn":{"appId":"a","version":1}}` + "\n" + `{"domainMetadata":{"domain":"d","removed":false}}`))
	l := &lab{dir: "/table"}
	d := must(
		define(&protocol{},
			must(parseBlock([]byte(metaLine([]string{"id long", "p timestamp"}, []string{"p"})), false)).metadata),
	)
	f.Fuzz(func(t *testing.T, data []byte) {
		if s := (scanner{data: data}); json.Valid(data) && len(data) < maxJSONDepth &&
			!strings.Contains(string(data), `\`) {
			s.value()
			if s.err != nil || s.peek() != 0 {
				t.Fatalf("valid JSON was rejected: %v", s.err)
			}
		}
		b, err := parseBlock(data, true)
		if err == nil {
			useBlock(l.open(), d, b)
		}
	})
}

func FuzzSchema(f *testing.F) {
	f.Add(
		`{"fields":[{"name":"a","type":{"type":"map","keyType":"decimal(5,2)",
    "valueType":{"type":"array","elementType":"char(3)"}},
		"metadata":{"CURRENT_DEFAULT":"1","delta.typeChanges":[{"fromType":"byte","toType":"long"}]}}]}`,
	)
	f.Fuzz(func(t *testing.T, text string) {
		d, err := define(&protocol{}, &metadata{SchemaString: text})
		if err != nil || d.checkTypes() != nil {
			return
		}
		var w schemaWriter
		written := string(marshal(w.typeOf(&structOf("root", d.fields)[0].Type)))
		if fields, _, err := parseSchema(written, false); err != nil || len(fields) != len(d.fields) {
			t.Fatalf("%s became %s: %v", text, written, err)
		}
		d.rules()
	})
}
