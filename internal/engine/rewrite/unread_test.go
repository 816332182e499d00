package rewrite

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

type plainRow struct {
	Signed   int64   `parquet:"signed,plain"`
	Narrow   *int32  `parquet:"narrow,plain"`
	Token    *string `parquet:"token,plain"`
	Long     string  `parquet:"long,plain"`
	Unsigned uint64  `parquet:"unsigned,plain"`
	Real     float64 `parquet:"real,plain"`
}

const plainFileRows = 6000

func randomPlainRows(random *rand.Rand) []plainRow {
	rows := make([]plainRow, plainFileRows)
	for i := range rows {
		rows[i] = plainRow{Signed: int64(random.Uint64()), Unsigned: random.Uint64(), Real: random.NormFloat64()}
		rows[i].Long = strings.Repeat("é", 40) + fmt.Sprint(random.Uint64())
		if random.IntN(9) > 0 {
			rows[i].Narrow = new(int32(random.Uint32()))
			rows[i].Token = new(fmt.Sprint(random.Uint64()))
		}
	}
	return rows
}

// plainFile returns a file with checksums and page indexes, under the name of a writer.
func plainFile(
	t *testing.T, rows []plainRow, writer string, c compress.Codec, pageBytes int, options ...library.WriterOption,
) []byte {
	options = append(options, library.Compression(c), library.DataPageVersion(1),
		library.PageBufferSize(pageBytes), library.CreatedBy(writer, "1.15.2", "test"),
		library.ColumnIndexSizeLimit(func([]string) int { return 64 }))
	var file bytes.Buffer
	succeeded(t, library.Write(&file, rows, options...))
	return file.Bytes()
}

// unreadRows returns how many rows of each leaf are offered unread.
func unreadRows(t *testing.T, data []byte) (rows []int) {
	file, err := parquet.FromBytes("file", data)
	succeeded(t, err)
	fields, err := file.Schema()
	succeeded(t, err)
	projection := newProjection(&table.Layout{}, fields)
	takeAll := func(*column.UnreadPage) (bool, error) { return true, nil }
	for leaf := range projection.Leaves {
		cursor, err := projection.Cursor(file, 0, leaf)
		succeeded(t, err)
		taken, err := cursor.OfferPage(t.Context(), plainFileRows, takeAll)
		succeeded(t, err)
		rows = append(rows, taken)
	}
	return rows
}

func TestOnlyPagesWithProvenBoundsAreOfferedUnread(t *testing.T) {
	const all = plainFileRows
	rows := randomPlainRows(rand.New(rand.NewPCG(1, 1)))
	for writer, want := range map[string][]int{"parquet-mr": {all, all, all, 0, 0, 0}, "another": {0, 0, 0, 0, 0, 0}} {
		if got := unreadRows(t, plainFile(t, rows, writer, &library.Snappy, 1<<20)); !reflect.DeepEqual(got, want) {
			t.Errorf("of a file by %s, %v rows are offered, want %v", writer, got, want)
		}
	}
	if got := unreadRows(t, plainFile(t, rows, "parquet-mr", &library.Snappy, 20_000)); slices.Max(got) > 0 {
		t.Errorf("of chunks in several pages, %v rows are offered", got)
	}
}

// Java's rewriter passes on the statistics of any writer under its own name.
func TestPagesThatAnotherProgramFirstWroteAreDecoded(t *testing.T) {
	rows := randomPlainRows(rand.New(rand.NewPCG(1, 1)))
	for original, want := range map[string]int{"parquet-mr version 1.13.1": plainFileRows, "another 1.0": 0} {
		key := library.KeyValueMetadata("original.created.by", "parquet-mr version 1.15.2\n"+original)
		if got := unreadRows(t, plainFile(t, rows, "parquet-mr", &library.Snappy, 1<<20, key)); got[0] != want {
			t.Errorf("of a file first written by %s, %d rows are offered, want %d", original, got[0], want)
		}
	}
}

// Java marks a page without statistics as one of nulls, with empty bounds and no nulls counted.
func TestAPageThatTheIndexTakesForNullsIsDecoded(t *testing.T) {
	data := plainFile(t, randomPlainRows(rand.New(rand.NewPCG(1, 1))), "parquet-mr", &library.Snappy, 1<<20)
	file, err := library.OpenFile(bytes.NewReader(data), int64(len(data)))
	succeeded(t, err)
	const token, listHeaders, thriftTrue = 2, 2, 1
	if got := unreadRows(t, data)[token]; got != plainFileRows {
		t.Fatalf("%d sound rows are offered", got)
	}

	data[file.Metadata().RowGroups[0].Columns[token].ColumnIndexOffset+listHeaders] = thriftTrue

	if got := unreadRows(t, data)[token]; got != 0 {
		t.Errorf("%d rows are offered", got)
	}
}

// mergePlainFiles returns the rows and the statistics of each output.
func mergePlainFiles(t *testing.T, files [][]byte, maxRows int64) (rows []plainRow, stats []any, err error) {
	dir := filepath.ToSlash(t.TempDir())
	job := Job{Layout: &table.Layout{}, Dir: dir + "/out", MaxRows: maxRows}
	for n, data := range files {
		path := fmt.Sprintf("%s/%d.parquet", dir, n)
		succeeded(t, os.WriteFile(path, data, 0o600))
		job.Inputs = append(job.Inputs, table.File{Path: path, Size: int64(len(data)), Rows: -1})
	}
	// With little memory, dictionaries are given up within the first file.
	result, err := New(Options{Store: local.New(), Memory: 96 << 20}).Run(t.Context(), job)
	for _, file := range result.Added {
		read, err := library.ReadFile[plainRow](file.Path)
		succeeded(t, err)
		rows = append(rows, read...)
		for _, c := range file.Columns {
			stats = append(stats, []any{c.Min, c.Max, c.Nulls, c.Values})
		}
	}
	return rows, stats, err
}

func TestPagesCopiedUnreadGiveTheRowsAndStatisticsOfDecodedOnes(t *testing.T) {
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 2))
		codec := []compress.Codec{&library.Snappy, &library.Zstd, &library.Gzip}[seed%3]
		var want []plainRow
		var known, unknown [][]byte
		for range 12 {
			rows := randomPlainRows(random)
			pageBytes := 20_000 << random.IntN(7)
			want = append(want, rows...)
			known = append(known, plainFile(t, rows, "parquet-mr", codec, pageBytes))
			unknown = append(unknown, plainFile(t, rows, "another", codec, pageBytes))
		}
		maxRows := 40_000 + random.Int64N(30_000)

		got, stats, err := mergePlainFiles(t, known, maxRows)
		succeeded(t, err)
		_, decodedStats, err := mergePlainFiles(t, unknown, maxRows)
		succeeded(t, err)

		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(stats, decodedStats) {
			t.Errorf("seed %d: the rows or their statistics differ", seed)
		}
	}
}

// Only the footer names a chunk's codec, and no checksum covers that.
func TestAPageIsOfferedUnreadOnlyUnderItsOwnCodec(t *testing.T) {
	rows := randomPlainRows(rand.New(rand.NewPCG(3, 3)))[:50]
	codecs := []compress.Codec{
		&library.Uncompressed, &library.Snappy, &library.Gzip, &library.Brotli, &library.Zstd, &library.Lz4Raw,
	}
	for _, actual := range codecs {
		for _, named := range codecs {
			data := plainFile(t, rows, "parquet-mr", misnamedCodec{actual, named.CompressionCodec()}, 1<<20)
			if got := unreadRows(t, data)[0]; got > 0 && actual != named {
				t.Errorf("a %s page is offered as %s", actual, named)
			}
		}
	}
}

type misnamedCodec struct {
	compress.Codec
	name format.CompressionCodec
}

func (c misnamedCodec) CompressionCodec() format.CompressionCodec { return c.name }

// The bytes that no checksum covers are the headers of pages, the indexes and the footer.
func TestDamageToAFileNeverChangesWhatIsOfferedUnread(t *testing.T) {
	sound := plainFile(t, randomPlainRows(rand.New(rand.NewPCG(3, 3)))[:50], "parquet-mr", &library.Snappy, 1<<20)
	file, err := parquet.FromBytes("file", sound)
	succeeded(t, err)
	fields, err := file.Schema()
	succeeded(t, err)
	projection := newProjection(&table.Layout{}, fields)
	offered := func(data []byte, leaf int) (page *column.UnreadPage) {
		file, err := parquet.FromBytes("file", data)
		if err != nil || len(file.RowGroups) == 0 {
			return nil
		}
		cursor, err := projection.Cursor(file, 0, leaf)
		if err != nil {
			return nil
		}
		_, err = cursor.OfferPage(t.Context(), plainFileRows, func(p *column.UnreadPage) (bool, error) {
			page = p
			return true, nil
		})
		if err != nil {
			return nil
		}
		return page
	}
	for leaf := range 3 {
		want := offered(sound, leaf)
		if want == nil {
			t.Fatalf("column %d is not offered", leaf)
		}
		for at := range sound {
			damaged := bytes.Clone(sound)
			damaged[at] ^= 1 << (at % 8)
			if got := offered(damaged, leaf); got != nil && !reflect.DeepEqual(got, want) {
				t.Errorf("column %d: damage at byte %d of %d goes unnoticed", leaf, at, len(sound))
			}
		}
	}
}
