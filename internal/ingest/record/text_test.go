package record

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

// tree turns tokens into what encoding/json gives.
func tree(tokens []Token, i int) any {
	object := map[string]any{}
	array := []any{}
	for member := i + 1; member < int(tokens[i].End); member = int(tokens[member].End) {
		value := tree(tokens, member)
		object[string(tokens[member].Key)] = value
		array = append(array, value)
	}
	text := string(tokens[i].Text)
	return map[Kind]any{Object: object, Array: array, String: text, Cell: text, Number: json.Number(text), Bool: text == "true"}[tokens[i].Kind]
}

// transcript lists each record or fault with its line.
func transcript(r Reader) (lines []string) {
	for {
		tokens, err := r.Next()
		line, _ := r.Origin()
		fault, _ := errors.AsType[*Fault](err)
		switch {
		case err == nil:
			lines = append(lines, fmt.Sprint(line, " ", tree(tokens, 0)))
		case fault == nil:
			return lines
		default:
			lines = append(lines,
				fmt.Sprint(line, " ", []string{"bad", "spoiled", "undecided"}[fault.Scope],
					map[bool]string{true: " cut"}[fault.Cut]))
			if fault.Scope != OneRecord {
				return lines
			}
		}
	}
}

func jsonReader(text Text) Reader {
	r := new(JSON)
	r.Reset(text)
	return r
}

func csvReader(text Text) Reader {
	r := &CSV{CSVOptions: CSVOptions{
		Known:   func([]byte) bool { return false },
		IsValue: func(cell []byte) bool { return len(cell) > 0 && cell[0]-'0' <= 9 },
	}}
	r.Reset(text)
	return r
}

func check(t *testing.T, open func(Text) Reader, cases map[string]string) {
	for text, want := range cases {
		if got := strings.Join(transcript(open(Text{Head: []byte(text)})), "; "); got != want {
			t.Errorf("%q\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestJSONLayoutsAndFaults(t *testing.T) {
	check(t, jsonReader, map[string]string{
		"{\"a\":1}\r\n\r\n{\"a\":2}{\"a\":NaN}":            "1 map[a:1]; 3 map[a:2]; 3 map[a:NaN]",
		"[\n{\"a\":1},\r{\"a\":2}\n]\n[]":                  "2 map[a:1]; 3 map[a:2]",
		"{\"a\":1\n{\"a\":2}\noops\n7\n{\"a\":3}":          "1 bad; 2 map[a:2]; 3 bad; 4 bad; 5 map[a:3]",
		"{\"a\":x,\n \"b\":[\n  {\"c\":1}\n]}\n{\"a\":2}":  "1 bad; 5 map[a:2]",
		"{\n\"a\": x,\n\"b\": [\n{\"c\":1}\n]}":            "1 spoiled",
		"[{\"a\":1},]":                                     "1 map[a:1]; 1 spoiled",
		"[{\"a\":1},":                                      "1 map[a:1]; 1 spoiled cut",
		"{\"a\":1}\n{\"a\":tr":                             "1 map[a:1]; 2 bad cut",
		"{\"a\":007}\n{\"a\":\"\xff\"}\n{\"a\":\"\\q\"}\n": "1 bad; 2 bad; 3 bad",
		`{"a":` + strings.Repeat("[", 1e6) + "\n":          "1 bad",
	})
}

func TestCSVLayoutsAndFaults(t *testing.T) {
	const one = " map[a:1 b:x]"
	check(t, csvReader, map[string]string{
		"a;b\r\n\r\n1;x\r\n;\r\n":                "3" + one,
		"sep=|\na|b\n1|x":                        "3" + one,
		"Sales, March\n\nc\ta\tb\n2\t1\tx\n":     "4 map[a:1 b:x c:2]",
		"Sales,,\na,b,c\n1,x,2":                  "3 map[a:1 b:x c:2]",
		"a, b,\n1, \"x\",\na, b,\n":              "2" + one,
		",a\n0,1":                                "2 map[_c0:0 a:1]",
		"a,b\n1,\"x\ny\"\n1,5\" nail":            "2 map[a:1 b:x\ny]; 4 map[a:1 b:5\" nail]",
		"a\nSmith; J\nx\ny":                      "2 map[a:Smith; J]; 3 map[a:x]; 4 map[a:y]",
		"a,b\n1,x\n1,x,y\n1,\"x\"y\n1,x\n1,x\n1": "2" + one + "; 3 bad; 4 bad; 5" + one + "; 6" + one + "; 7 bad cut",
		"a,b\n1,\"x\n1,x\n":                      "2 spoiled cut",
		"1,x\n2,y\n":                             "1 undecided",
		"a,b;c\nx,y;z\n":                         "1 undecided",
		"tags\nx|y|z\np|q|r\n":                   "2 undecided",
		"a,b\nx,y,z\np,q,r\n":                    "2 undecided",
		"a,b,c\n1,x,2\nTotal,,2\n":               "2 map[a:1 b:x c:2]; 3 undecided",
		"a,,,d\nw,x,y,z\n1,2,3,4\n":              "2 undecided",
		"a,b\n;,\"x\n;\n;y\"":                    "2 map[a:; b:x\n;\n;y]",
		"\n \n":                                  "",
	})
}

func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2.5e+3,true,null],"é\n":"😀\ud83d\ude00 and some more text"}`, `"\ud800"`, `[1,]`, `01`, ` {} `} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		tokens, err := new(JSONParser).Parse(text)
		if bytes.ContainsAny(text, "NI") || bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > MaxDepth {
			return
		}
		if valid := jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)); valid != (err == nil) {
			t.Fatalf("valid is %v, but got %v", valid, err)
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err == nil && (decoder.Decode(&want) != nil || !reflect.DeepEqual(tree(tokens, 0), want)) {
			t.Fatalf("got %v, want %v", tree(tokens, 0), want)
		}
	})
}

// A window may end anywhere without changing a record, a fault or a line number.
func TestWindowsDoNotShow(t *testing.T) {
	pieces := []string{
		`{"a":12}`,
		`{"a":`,
		`{`,
		`}`,
		`[`,
		`]`,
		`"\u00e9"`,
		`tr`,
		`1,x`,
		`"`,
		`""`,
		",",
		";",
		" ",
		"é",
		"\n",
		"\r",
		"\r\n",
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		var text []byte
		for range random.IntN(12) {
			text = append(text, pieces[random.IntN(len(pieces))]...)
		}
		for name, open := range map[string]func(Text) Reader{"json": jsonReader, "csv": headedCSV} {
			want := transcript(open(Text{Head: text}))
			for cut := range len(text) + 1 {
				if got := transcript(
					open(Text{Head: append(scratch[:0], text[:cut]...), Rest: bytes.NewReader(text[cut:])})); !slices.Equal(
					got, want,
				) {
					t.Fatalf("%s %q cut at %d\n got %q\nwant %q", name, text, cut, got, want)
				}
			}
		}
		if len(transcript(csvReader(Text{Head: text}))) > len(text) {
			t.Fatalf("%q has more records than bytes", text)
		}
	}
}

var scratch = make([]byte, windowSize)

// headedCSV is past its header, so that it keeps the window that it is given.
func headedCSV(text Text) Reader {
	r := csvReader(Text{Head: []byte("a,b\n1,2")}).(*CSV)
	_, _ = r.Next()
	r.window = window{Text: text}
	r.Totals = "load"
	return r
}

func TestCSVReadsWhatTheStandardLibraryWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cell := rapid.StringOfN(rapid.RuneFrom([]rune("xé1,;|\t\"\n ")), 1, 6, -1).
			Filter(func(s string) bool { return strings.TrimSpace(s) != "" })
		rows := rapid.SliceOfN(rapid.SliceOfN(cell, 3, 3), 1, 5).Draw(t, "rows")
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma = rapid.RuneFrom([]rune(separators)).Draw(t, "separator")
		if err := w.WriteAll(append([][]string{{"a", "b", "c"}}, rows...)); err != nil {
			t.Fatal(err)
		}
		r := csvReader(Text{Head: text.Bytes()})
		if w.Comma == '\t' {
			r.(*CSV).Quote = '"' // Otherwise a quoted cell whose lines look like rows is rightly ambiguous.
		}
		for _, row := range rows {
			tokens, err := r.Next()
			if want := map[string]any{
				"a": row[0],
				"b": row[1],
				"c": row[2],
			}; err != nil ||
				!reflect.DeepEqual(tree(tokens, 0), want) {
				t.Fatalf("%q: %v", text.String(), err)
			}
		}
		if _, err := r.Next(); !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	})
}

func TestAnEndlessRecordIsRefused(t *testing.T) {
	endless := Text{Head: []byte(`{"a":"`), Rest: strings.NewReader(strings.Repeat("x", 3*MaxBytes))}
	if got := transcript(jsonReader(endless)); !slices.Equal(got, []string{"1 spoiled"}) {
		t.Fatal(got)
	}
}
