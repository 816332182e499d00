package record

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func spell(tokens []Token) string {
	var b strings.Builder
	for _, token := range tokens {
		fmt.Fprintf(&b, "%d %d %q %q;", token.Kind, token.End, token.Key, token.Text)
	}
	return b.String()
}

// readout is all that a reader gives: records, and faults with their lines and text.
type readout struct {
	events           []string
	records, adopted int
}

type spellingHelper struct {
	into    *readout
	records []string
}

func (h *spellingHelper) Begin() { h.records = h.records[:0] }

func (h *spellingHelper) Add(tokens []Token) bool {
	spelt := spell(tokens)
	if strings.Contains(spelt, "misfit") {
		return false
	}
	h.records = append(h.records, spelt)
	return true
}

func (h *spellingHelper) AddGrid(grid *Grid) int {
	for row := range grid.Rows {
		tokens := []Token{{Kind: Object, End: int32(len(grid.Names) + 1)}}
		for column := range grid.Names {
			token := grid.Token(row, column)
			token.End = int32(column + 2)
			tokens = append(tokens, token)
		}
		if !h.Add(tokens) {
			return row
		}
	}
	return grid.Rows
}

func (h *spellingHelper) AddJSON(text []byte, i int) int {
	tokens, end := new(JSONParser).ValueAt(text, i, 0)
	if end < 0 || !h.Add(tokens) {
		return -1
	}
	return end
}

func (h *spellingHelper) Adopt() (bool, error) {
	h.into.events = append(h.into.events, h.records...)
	h.into.records += len(h.records)
	h.into.adopted += len(h.records)
	return true, nil
}

// transcribe reads with one core if pieceSize is 0.
func transcribe(reader Reader, pieceSize int) *readout {
	t := new(readout)
	ahead := Lookahead{Pieces: 3, PieceSize: pieceSize, NewHelper: func() Helper { return &spellingHelper{into: t} }}
	defer ahead.Stop()
	started := false
	for {
		tokens, err := reader.Next()
		if err == nil {
			t.events = append(t.events, spell(tokens))
			t.records++
		}
		fault, _ := errors.AsType[*Fault](err)
		if err != nil && fault == nil {
			_, end := reader.Span()
			if !errors.Is(err, io.EOF) {
				end = 0
			}
			t.events = append(t.events, fmt.Sprint(err, end))
			return t
		}
		if fault != nil || strings.Contains(spell(tokens), "misfit") {
			line, text := reader.Origin()
			t.events = append(t.events, fmt.Sprintf("line %d %q: %+v", line, text, fault))
		}
		if fault != nil && fault.Scope != OneRecord {
			return t
		}
		if started {
			_ = ahead.Skip() // These helpers cannot fail.
		} else if pieceSize > 0 {
			started = ahead.Start(reader)
		}
	}
}

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// randomCSV has quoted cells whose lines look like rows.
func randomCSV(random *rand.Rand, rows int) string {
	newline := oneOf(random, "\n", "\r\n", "\r")
	quote := oneOf(random, `""`, `""`, `\"`)
	cell := func() string {
		return oneOf(random, "1", "", "text", "é", `"a,b"`, `"say `+quote+`hi`+quote+`"`, `"`+newline+`"`,
			`"x`+newline+"1,2,3"+newline+"4,5,6"+newline+`y"`, `5" nail`)
	}
	var b strings.Builder
	b.WriteString("a,b,c" + newline + strings.Repeat(`1,2,"x`+quote+`,y"`+newline, 40))
	for i := range rows {
		if random.IntN(40) == 0 {
			b.WriteString(oneOf(random, "", "a,b,c", "1,2", "1,2,3,4", "1,\xff,3", `"a"b,2,3`, "misfit,2,3", "Total,,3"))
		} else {
			fmt.Fprintf(&b, "%d,%s,%s", i, cell(), cell())
		}
		b.WriteString(newline)
	}
	return b.String() + oneOf(random, "", "1,2,3", "1,2", `1,2,"open`, "Total,,9"+newline)
}

// randomJSON has nested objects that begin as the records do.
func randomJSON(random *rand.Rand, rows int) string {
	between := oneOf(random, "\n", "\r\n", "", ",", ",\n", ",\n  ")
	inArray := strings.HasPrefix(between, ",")
	records := make([]string, rows+40)
	for i := range records {
		value := oneOf(random, "1", `"a\nb"`, `"},{\"id\":1}"`, "null", `[{"id":1},{"id":2},{"id":3}]`,
			"[\n{\"id\":1},\n{\"id\":2}\n]")
		records[i] = fmt.Sprintf(`{"id":%d,"v":%s}`, i, value)
		if i > 40 && random.IntN(60) == 0 {
			records[i] = oneOf(random, `{"id":"misfit"}`, "7", `{"id":1}]`+"\n"+`[{"id":2}`)
		}
		if i > 40 && random.IntN(60) == 0 && strings.HasSuffix(between, "\n") && !inArray {
			records[i] = oneOf(random, `{"id":`, `{"id":1,}`, "{\"id\":\"\xff\"}", "")
		}
	}
	text := strings.Join(records, between)
	if inArray {
		return "[" + text + oneOf(random, "]", "]\n", "")
	}
	return text + oneOf(random, "", "\n", "\n{\"id\":")
}

func TestLookaheadGivesTheRecordsFaultsAndLinesOfOneCore(t *testing.T) {
	const headSize = 400
	records := 0
	adopted := 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows := 300
		pieceSize := 20 + random.IntN(1500)
		if seed < 2 { // These outgrow the reader's window.
			rows = 50_000
			pieceSize *= 100
		}
		isCSV := seed%2 == 0
		text := randomJSON(random, rows)
		if isCSV {
			text = randomCSV(random, rows)
		}
		totals := oneOf(random, "", "skip", "load")
		breaks := seed%7 == 6
		open := func() Reader {
			content := Text{Head: []byte(text[:headSize]), Rest: strings.NewReader(text[headSize:])}
			if breaks {
				content.Rest = io.MultiReader(content.Rest, iotest.ErrReader(io.ErrUnexpectedEOF))
			}
			if isCSV {
				reader := &CSV{CSVOptions: CSVOptions{Totals: totals, Separator: ',', HeaderLine: 1}}
				reader.Known = func([]byte) bool { return true }
				reader.IsValue = func([]byte) bool { return false }
				reader.Reset(content)
				return reader
			}
			reader := new(JSON)
			reader.Reset(content)
			return reader
		}
		want := transcribe(open(), 0)
		got := transcribe(open(), pieceSize)
		if breaks {
			// How many records come before the store's error depends on the size of the reads.
			want.events = want.events[len(want.events)-1:]
			got.events = got.events[len(got.events)-1:]
		}
		if !slices.Equal(got.events, want.events) {
			t.Fatalf("seed %d: %d events differ from one core's %d", seed, len(got.events), len(want.events))
		}
		if rows == 300 {
			records += got.records
			adopted += got.adopted
		}
	}
	if adopted < records/5 {
		t.Errorf("helpers read only %d of %d records", adopted, records)
	}
}
