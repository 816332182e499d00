package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"

	"github.com/desilt/desilt/internal/parquet/column"
)

type sampleRow struct {
	ID    int64   `parquet:"id,delta"`
	Name  *string `parquet:"name,dict"`
	Path  string  `parquet:"path,delta"`
	Flag  bool    `parquet:"flag"`
	Price float64 `parquet:"price,split"`
	Items []struct {
		Tags []string `parquet:"tags,list"`
	} `parquet:"items"`
}

const sampleRows = 40

// sampleFiles come from another writer.
func sampleFiles(t testing.TB) (files [][]byte) {
	rows := make([]sampleRow, sampleRows)
	for i := range rows {
		name := fmt.Sprint("name", i%5)
		rows[i] = sampleRow{ID: int64(i * i), Path: fmt.Sprint("a/b/", i), Flag: i%3 == 0, Price: float64(i)}
		if i%4 > 0 {
			rows[i].Name = &name
			rows[i].Items = append(rows[i].Items, struct {
				Tags []string `parquet:"tags,list"`
			}{strings.Split(name, "m")})
		}
	}
	for _, compression := range []library.WriterOption{
		library.Compression(&library.Uncompressed),
		library.Compression(&library.Snappy),
		library.Compression(&library.Zstd),
	} {
		for version := 1; version <= 2; version++ {
			var file bytes.Buffer
			if err := library.Write(&file, rows, compression, library.DataPageVersion(version)); err != nil {
				t.Fatal(err)
			}
			files = append(files, file.Bytes())
		}
	}
	return files
}

// mendChecksums gives each page the checksum of what it now holds, so that damage reaches the decoders.
func mendChecksums(damaged, sound []byte) {
	f, _ := FromBytes("sound", sound)
	defer f.Close()
	for _, c := range f.chunks {
		for at := int(c.start); at < int(c.start+c.size); {
			var h pageHeader
			r := thriftReader{data: sound, at: at}
			h.parse(&r)
			old := binary.AppendVarint(nil, int64(int32(h.crc)))
			mended := binary.AppendVarint(nil, int64(int32(crc32.ChecksumIEEE(damaged[r.at:r.at+h.size]))))
			if len(old) == len(mended) {
				copy(damaged[at:r.at], bytes.Replace(damaged[at:r.at], old, mended, 1))
			}
			at = r.at + h.size
		}
	}
}

// readAll returns the rows of the last column.
func readAll(data []byte) (rows int, err error) {
	f, err := FromBytes("sample.parquet", data)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	fields, err := f.Schema()
	if err != nil {
		return 0, err
	}
	p := NewProjection(fields, false)
	for leaf := range p.Leaves {
		rows = 0
		for group := range f.RowGroups {
			c, err := p.Cursor(f, group, leaf)
			for n := 1; err == nil && n > 0 && rows < 1<<16; rows += n {
				var v *column.Vector
				v, n, err = c.Next(context.Background(), 7)
				if n > 0 && v.Present() > 0 {
					v.Value(v.Present() - 1)
				}
			}
			if err != nil {
				return 0, err
			}
			c.Close()
		}
	}
	return rows, nil
}

func checkDamaged(t *testing.T, data []byte) (failed bool) {
	_, err := readAll(data)
	if err != nil && !strings.Contains(err.Error(), "sample.parquet") {
		t.Fatalf("the error does not name the file: %v", err)
	}
	return err != nil
}

func TestDamageNeverPanicsOrAllocatesMuch(t *testing.T) {
	const triesPerFile = 3000
	random := rand.New(rand.NewPCG(1, 1))
	for _, file := range sampleFiles(t) {
		if rows, err := readAll(file); rows != sampleRows {
			t.Fatalf("the sound file gave %d rows and %v", rows, err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		failures := 0
		for range triesPerFile {
			damaged := bytes.Clone(file)
			lies := [][]byte{{byte(random.Uint32())}, {0xfe, 0xff, 0xff, 0x7f}, {0xff, 0xff, 0xff, 0xff, 0x07}, {0}}
			copy(damaged[random.IntN(len(file)):], lies[random.IntN(len(lies))])
			mendChecksums(damaged, file)
			failures += column.Is(checkDamaged(t, damaged))
		}
		runtime.ReadMemStats(&after)
		if after.TotalAlloc-before.TotalAlloc > triesPerFile*(100<<10) {
			t.Errorf("reading damaged copies of %d bytes took %d MB", len(file), (after.TotalAlloc-before.TotalAlloc)>>20)
		}
		if failures < triesPerFile/10 {
			t.Errorf("only %d damaged copies were noticed", failures)
		}
	}
}

func FuzzFile(f *testing.F) {
	for _, file := range sampleFiles(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, data []byte) { checkDamaged(t, data) })
}
