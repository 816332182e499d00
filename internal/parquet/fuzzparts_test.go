package parquet

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// seedFile is a sound file in two parts, so that a fuzzer can change one and keep the other.
type seedFile struct{ pages, footer []byte }

func (s seedFile) join() []byte {
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(s.footer)))
	return slices.Concat(s.pages, s.footer, length, []byte(Magic))
}

// seedFiles reads what scripts/fuzz-seeds.py wrote.
func seedFiles(t testing.TB) (seeds []seedFile) {
	paths, err := filepath.Glob("testdata/seeds/*.parquet")
	if err != nil || len(paths) == 0 {
		t.Fatal("no seeds: ", err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if rows, err := readAll(data); rows == 0 {
			t.Fatalf("%s gave no rows: %v", path, err)
		}
		end := len(data) - trailerSize
		start := end - int(binary.LittleEndian.Uint32(data[end:]))
		seeds = append(seeds, seedFile{pages: data[:start], footer: data[start:end]})
	}
	return seeds
}

func FuzzFooter(f *testing.F) {
	seeds := seedFiles(f)
	for i, seed := range seeds {
		f.Add(uint8(i), seed.footer)
	}
	f.Fuzz(func(t *testing.T, which uint8, footer []byte) {
		seed := seeds[int(which)%len(seeds)]
		seed.footer = footer
		data := seed.join()
		checkDamaged(t, data)
		if file, err := FromBytes("sample.parquet", data); err == nil {
			defer file.Close()
			_, _ = file.Metadata() // It must not panic.
		}
	})
}

func FuzzPages(f *testing.F) {
	seeds := seedFiles(f)
	for i, seed := range seeds {
		f.Add(uint8(i), seed.pages)
	}
	f.Fuzz(func(t *testing.T, which uint8, pages []byte) {
		seed := seeds[int(which)%len(seeds)]
		// The length stays, so that the footer still points at the pages.
		seed.pages = bytes.Clone(seed.pages)
		copy(seed.pages, pages)
		checkDamaged(t, seed.join())
	})
}
