package record

import (
	"bytes"
	"slices"
	"testing"
)

// checkAnyWindow reads a text whole and in two pieces, which must give the same records and faults.
func checkAnyWindow(t *testing.T, open func(Text) Reader, text []byte, cut uint16) {
	want := transcript(open(Text{Head: bytes.Clone(text)}))
	if len(want) > len(text) {
		t.Fatalf("%q has more records than bytes", text)
	}
	at := int(cut) % (len(text) + 1)
	pieces := Text{Head: append(scratch[:0], text[:at]...), Rest: bytes.NewReader(text[at:])}
	if got := transcript(open(pieces)); !slices.Equal(got, want) {
		t.Fatalf("%q cut at %d\n got %q\nwant %q", text, at, got, want)
	}
}

func FuzzJSONRecords(f *testing.F) {
	for _, seed := range []string{
		"{\"a\":1}\r\n\r\n{\"a\":\"\\u00e9\"}{\"a\":NaN}",
		"[\n{\"a\":[1.5e3,null]},\r{\"a\":{\"b\":true}}\n]\n[]",
		"{\"a\":x,\n \"b\":[\n  {\"c\":1}\n]}\noops\n{\"a\":tr",
	} {
		f.Add([]byte(seed), uint16(9))
	}
	f.Fuzz(func(t *testing.T, text []byte, cut uint16) { checkAnyWindow(t, jsonReader, text, cut) })
}

func FuzzCSV(f *testing.F) {
	for _, seed := range []string{
		"a,b\r\n1,\"x\n\"\"y\"\"\"\r\n\r\n2,5\" nail\n1,x,y\n3",
		"sep=|\na|b\n1|x",
		"Sales, March\n\nc\ta\tb\n2\t1\tx\n",
		"a;b;c\n1;é;2,5\na;b;c\nTotal;;2\n",
		",a, b,\n0,1, \"x\",\n",
	} {
		f.Add([]byte(seed), uint16(9))
	}
	f.Fuzz(func(t *testing.T, text []byte, cut uint16) {
		if records := transcript(csvReader(Text{Head: bytes.Clone(text)})); len(records) > len(text) {
			t.Fatalf("%q has more records than bytes", text)
		}
		checkAnyWindow(t, headedCSV, text, cut)
	})
}
