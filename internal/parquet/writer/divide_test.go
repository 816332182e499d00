package writer

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

func newPiecesEncoder(t *testing.T, groupBytes int64) *Encoder {
	fields := []schema.Field{{Name: "x", Required: true, Type: schema.Type{Kind: schema.Int, Bits: 32}}}
	e, err := NewEncoder(Options{Fields: fields, RowGroupBytes: groupBytes})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// encodePieces returns a row group of inputs that each have two values of their own, and take a bit for each row.
func encodePieces(t *testing.T, e *Encoder, pieces int) *RowGroup {
	const rows = 1024
	r := rand.New(rand.NewPCG(1, 0))
	for piece := range uint32(pieces) {
		v := &column.Vector{Entries: rows, Values: &column.Values{Width: 4}}
		for range rows {
			v.Values.Data = binary.LittleEndian.AppendUint32(v.Values.Data, 2*piece+r.Uint32N(2))
		}
		e.NoteInputRows(rows/8+200, true)
		e.NoteInput(0, parquet.ChunkInfo{Entries: rows, Bytes: rows / 8, RawBytes: rows / 8}, 1)
		if err := e.Append(rows, func(_ int, sink Sink) error { return sink(v) }); err != nil {
			t.Fatal(err)
		}
	}
	group, err := e.Finish(false)
	if err != nil {
		t.Fatal(err)
	}
	return group
}

func TestARowGroupHasNoMorePartsThanItsMemoryHolds(t *testing.T) {
	if parts := encodePieces(t, newPiecesEncoder(t, DefaultRowGroupBytes), 256).Count(); parts <= 64 {
		t.Fatalf("with ample memory there are only %d parts", parts)
	}
	if parts := encodePieces(t, newPiecesEncoder(t, 64*ChunkFooterBytes), 256).Count(); parts != 64 {
		t.Errorf("there are %d parts, want 64", parts)
	}
}

func TestARowGroupOfManyPiecesIsDividedAfterOneOfFew(t *testing.T) {
	e := newPiecesEncoder(t, 64*ChunkFooterBytes)
	encodePieces(t, e, 64)

	if parts := encodePieces(t, e, 1024).Count(); parts < 2 {
		t.Errorf("there are %d parts", parts)
	}
}
