package eventlog

import (
	"bytes"
	"io"
	"strings"
	"testing"
)

func FuzzEvents(f *testing.F) {
	f.Add([]byte(sample))
	for _, exchange := range []string{
		"Exchange hashpartitioning(day#1, 200), ENSURE_REQUIREMENTS, [plan_id=4]",
		"Exchange rangepartitioning(id#0L ASC NULLS FIRST, 8), REBALANCE_PARTITIONS_BY_COL",
		"Exchange SinglePartition",
	} {
		f.Add([]byte(strings.Join(events(1, exchange), "\n")))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		app := newApplication()
		for line := range bytes.Lines(text) {
			_ = app.observe(line) // Later events must cope with whatever a bad one left.
		}
		for _, write := range app.writes() {
			if write.Reason == "" {
				t.Errorf("no reason for %+v", write)
			}
		}
	})
}

func FuzzCompressedLog(f *testing.F) {
	seeds := []struct{ name, data, text string }{
		{"a.lzf", "ZV\x01\x00\x06\x00\x0c\x01ab\xe0\x01\x01", "abababababab"},
		{"a.lz4", "LZ4Block\x20\x03\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x20ab", "ab"},
		{"a.snappy", "\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x04\x02\x04ab", "ab"},
	}
	expand := func(name string, data []byte) ([]byte, error) {
		text, err := decompress(name, bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(io.LimitReader(text, 1<<20))
	}
	for i, seed := range seeds {
		if text, err := expand(seed.name, []byte(seed.data)); string(text) != seed.text {
			f.Fatalf("%s gave %q and %v", seed.name, text, err)
		}
		f.Add(uint8(i), []byte(seed.data))
	}
	f.Fuzz(func(_ *testing.T, which uint8, data []byte) {
		_, _ = expand(seeds[int(which)%len(seeds)].name, data) // It must not panic.
	})
}
