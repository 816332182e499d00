package deletes

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

func encodeVector(positions ...uint64) []byte {
	bitmap := roaring64.BitmapOf(positions...)
	bitmap.RunOptimize()
	data, _ := bitmap.ToBytes()
	return append(binary.LittleEndian.AppendUint32(nil, vectorMagic), data...)
}

func frame(body []byte) []byte {
	framed := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	return binary.BigEndian.AppendUint32(framed, crc32.ChecksumIEEE(body))
}

func save(t *testing.T, data []byte) string {
	path := filepath.ToSlash(filepath.Join(t.TempDir(), "deletes"))
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestVectorsSharingAFileCostAFewReads(t *testing.T) {
	// The padding makes one vector straddle two blocks.
	content := make([]byte, blockSize-1001)
	var vectors []table.Delete
	for i := range uint64(2000) {
		framed := frame(encodeVector(i, i+1, 1<<32+i))
		vectors = append(vectors, table.Delete{Offset: int64(len(content)), Size: int64(len(framed)), Rows: 3})
		content = append(content, framed...)
	}
	path := save(t, content)
	counter := &storetest.Fault{}
	files := newVectorFiles(counter.Wrap(local.New()))
	for i, vector := range vectors {
		vector.Path = path
		got, err := files.positions(t.Context(), &vector, 1<<33)
		if n := uint64(i); err != nil || !slices.Equal(got.ToArray(), []uint64{n, n + 1, 1<<32 + n}) {
			t.Fatalf("vector %d: %v, %v", i, got, err)
		}
	}
	if calls := counter.Calls(); len(calls) > 4 {
		t.Errorf("made %d calls", len(calls))
	}
}

func TestEmptyBucketsAsJavaWritesThemAreAccepted(t *testing.T) {
	data := encodeVector(1<<32 + 5)
	emptyBucket := []byte{0, 0, 0, 0, 0x3a, 0x30, 0, 0, 0, 0, 0, 0}
	data = slices.Concat(data[:4], binary.LittleEndian.AppendUint64(nil, 2), emptyBucket, data[12:])
	got, err := decodeVector(data, 1, 1<<33)
	if err != nil || !slices.Equal(got.ToArray(), []uint64{1<<32 + 5}) {
		t.Fatal(got, err)
	}
}

func TestDamagedVectorsAreRejected(t *testing.T) {
	good := frame(encodeVector(1, 5))
	flipped := slices.Clone(good)
	flipped[len(flipped)-5] ^= 1
	lying := encodeVector(1, 5)
	binary.LittleEndian.PutUint64(lying[4:], 1<<40)
	for want, c := range map[string]struct {
		content     []byte
		size, count int64
	}{
		"checksum":            {flipped, 0, 2},
		"the table expects 3": {good, 0, 3},
		"bytes where":         {good, int64(len(good)) - 1, 2},
		"past the end":        {good, math.MaxInt64, 2},
		"claims":              {frame(lying), 0, 2},
		"magic":               {frame(make([]byte, 20)), 0, 0},
		"deletes row 10":      {frame(encodeVector(10)), 0, 1},
	} {
		if c.size == 0 {
			c.size = int64(len(c.content))
		}
		vector := table.Delete{Path: save(t, c.content), Size: c.size, Rows: c.count}
		if _, err := newVectorFiles(local.New()).positions(t.Context(), &vector, 10); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzDecodeVector(f *testing.F) {
	f.Add(encodeVector(), int64(0))
	f.Add(encodeVector(3, 70000), int64(2))
	f.Add(encodeVector(1, 2, 3, 4, 5, 6, 7, 8, 9), int64(9))
	f.Add(encodeVector(1, 2, 3, 4, 70000, 140000, 200000, 1<<32), int64(8))
	f.Add(frame(encodeVector(5)), int64(1))
	f.Fuzz(func(t *testing.T, data []byte, count int64) {
		_, _ = unframe(data) // It must not panic.
		const rows = 1 << 18
		got, err := decodeVector(data, count, rows)
		if err == nil && (got.GetCardinality() != uint64(count) || count > 0 && got.Maximum() >= rows) {
			t.Errorf("accepted %v as %d positions", got, count)
		}
	})
}
