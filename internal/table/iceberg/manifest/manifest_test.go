package manifest

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table/iceberg/avro"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

func sample(t testing.TB) (*metadata.Table, []byte, File, []Entry) {
	definition, err := metadata.Define([]schema.Field{
		{Name: "1 ü", Type: schema.Type{Kind: schema.Decimal, Precision: 9, Scale: 2}},
		{Name: "u", Type: schema.Type{Kind: schema.Fixed, Length: 16, Annotation: schema.UUID}},
		{Name: "ns", Type: schema.Type{Kind: schema.Timestamp, Unit: schema.Nanos}},
	}, []string{"1 ü", "u", "ns"})
	if err != nil {
		t.Fatal(err)
	}
	table, err := definition.Table("/t", time.Now())
	if err != nil {
		t.Fatal(err)
	}
	var metrics MetricsBuilder
	metrics.Count(NullCounts, 1, 300)
	metrics.Bound(LowerBounds, 2, []byte{})
	metrics.Split(4)
	w := NewWriter(table, table.Spec, Data, 7)
	entries := make([]Entry, 4)
	for i := range entries {
		e := NewEntry()
		e.SnapshotID = 7
		e.Path = "a"
		e.Format = Parquet
		e.Rows = 10
		e.Metrics = metrics.Metrics()
		e.Partition = table.Spec.Partition([]schema.Value{big.NewInt(int64(-i)), "0123456789abcdef", nil})
		if i == 1 || i == 2 {
			e.Status = []Status{1: Existing, 2: Deleted}[i]
			e.Sequence = 2
			e.FileSequence = 3
		}
		if i == 1 {
			e.FirstRowID = 5
		}
		entries[i] = e
		w.Add(&e)
	}
	data, file := w.Finish("m")
	file.Sequence = 9
	file.FirstRowID = 100
	return table, data, file, entries
}

func TestEntriesInheritOnlyWhatTheyLack(t *testing.T) {
	table, data, file, want := sample(t)
	listed, err := ReadList(WriteList(3, &metadata.Snapshot{FirstRowID: new(int64(100))}, []File{file}), 7)
	if diff := cmp.Diff([]File{file}, listed); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
	got, err := Read(data, &file, table)
	if err != nil {
		t.Fatal(err)
	}
	want = slices.Delete(want, 2, 3)
	want[0].Sequence, want[0].FileSequence, want[0].FirstRowID = 9, 9, 100
	want[2].Sequence, want[2].FileSequence, want[2].FirstRowID = 9, 9, 110
	if diff := cmp.Diff(want, got.Live, cmp.Comparer(func(a, b *big.Int) bool { return a.Cmp(b) == 0 })); diff != "" {
		t.Error(diff)
	}
	if m := got.Live[0].Metrics; m.Count(NullCounts, 1) != 300 || m.Count(NullCounts, 2) != None ||
		m.Bound(LowerBounds, 2) == nil ||
		m.Bound(UpperBounds, 2) != nil {
		t.Errorf("metrics: %v", m)
	}
}

func TestEveryTruncationIsAnError(t *testing.T) {
	table, data, file, _ := sample(t)
	for length := range data {
		if _, err := Read(data[:length], &file, table); err == nil {
			t.Fatalf("accepted %d of %d bytes", length, len(data))
		}
	}
}

// uncompressed lets the fuzzer reach the records.
func uncompressed(t testing.TB, data []byte) []byte {
	file, err := avro.Read(data)
	if err != nil {
		t.Fatal(err)
	}
	marker := bytes.Repeat([]byte{1}, 16)
	out := avro.Encoder(binary.AppendVarint([]byte("Obj\x01"), 1))
	out.String("avro.schema")
	out.String(string(file.Header["avro.schema"]))
	out.Long(0)
	out.Raw(marker)
	out.Long(int64(file.Count))
	out.String(string(file.Records))
	return append(out, marker...)
}

func FuzzRead(f *testing.F) {
	table, data, file, _ := sample(f)
	f.Add(data)
	f.Add(uncompressed(f, data))
	f.Add(uncompressed(f, WriteList(2, &metadata.Snapshot{}, []File{file})))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = ReadList(data, 1) // It must not panic.
		m, err := Read(data, &file, table)
		if err != nil {
			return
		}
		w := NewWriter(table, table.Spec, Data, 8)
		for i := range m.Live {
			w.Add(&m.Live[i])
		}
		again, described := w.Finish("m")
		described.Sequence = 9
		if copied, err := Read(again, &described, table); err != nil || len(copied.Live) != len(m.Live) {
			t.Errorf("what was read cannot be carried over: %v", err)
		}
	})
}
