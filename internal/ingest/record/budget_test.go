package record

import (
	"runtime"
	"strings"
	"testing"
	"weak"
)

func TestAReaderDoesNotKeepAHugeValueWithoutItsEscapes(t *testing.T) {
	long := strings.Repeat("a", 5<<20)
	records := `{"x":"\"` + long + `","y":1},{"x":"\"b","y":2}`
	envelopeReader := func(text Text) Reader {
		r := &JSON{Records: "r"}
		r.Reset(text)
		return r
	}
	for name, c := range map[string]struct {
		open    func(Text) Reader
		content string
	}{
		"JSON":                          {jsonReader, `{"x":"\"` + long + `","y":1}` + "\n" + `{"x":"\"b","y":2}` + "\n"},
		"an envelope":                   {envelopeReader, `{"r":[` + records + "]}\n"},
		"an envelope with a long array": {envelopeReader, `{"r":[` + records + strings.Repeat(`,{"y":3}`, 100_000) + "]}\n"},
		"CSV":                           {csvReader, "x,y\n" + `"""` + long + `",1` + "\n" + `"""b",2` + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			head, rest := c.content[:100], c.content[100:]
			reader := c.open(Text{Head: []byte(head), Rest: strings.NewReader(rest), Budget: Budget{Memory: 64 << 20}})
			read := func(want string) weak.Pointer[byte] {
				tokens, err := reader.Next()
				if err != nil || string(tokens[1].Text) != want {
					t.Fatalf("the value of %d bytes was not read: %v", len(want), err)
				}
				return weak.Make(&tokens[1].Text[0])
			}
			value := read(`"` + long)
			runtime.GC()
			if value.Value() != nil {
				t.Error("the value is still held")
			}
			read(`"b`)
		})
	}
}
