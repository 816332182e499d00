package avro

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/google/uuid"
	"github.com/klauspost/compress/flate"
)

const blockSize = 256 << 10

// Encoder appends values to itself.
type Encoder []byte

// Long appends an int, a long, a count of items or the branch of a union.
func (e *Encoder) Long(value int64) { *e = binary.AppendVarint(*e, value) }

// Raw appends a value that is already encoded.
func (e *Encoder) Raw(value []byte) { *e = append(*e, value...) }

// String appends a string or bytes.
func (e *Encoder) String(value string) {
	e.Long(int64(len(value)))
	*e = append(*e, value...)
}

// Bool appends a boolean.
func (e *Encoder) Bool(value bool) {
	if value {
		*e = append(*e, 1)
	} else {
		*e = append(*e, 0)
	}
}

// Present starts a union of null and another type, and returns present.
func (e *Encoder) Present(present bool) bool {
	if present {
		e.Long(1)
	} else {
		e.Long(0)
	}
	return present
}

// Writer builds a deflated container file in memory.
type Writer struct {
	file     Encoder
	block    Encoder
	count    int64
	marker   [syncSize]byte
	deflater *flate.Writer
}

// NewWriter starts a file with the given schema and further header entries.
func NewWriter(schema string, header map[string]string) *Writer {
	entries := map[string]string{"avro.schema": schema, "avro.codec": "deflate"}
	maps.Copy(entries, header)
	w := &Writer{file: Encoder(magic), marker: uuid.New()}
	w.deflater, _ = flate.NewWriter(nil, 3) // Only an invalid level fails.
	w.file.Long(int64(len(entries)))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		w.file.String(key)
		w.file.String(entries[key])
	}
	w.file.Long(0)
	w.file.Raw(w.marker[:])
	return w
}

// Record returns the encoder to which the caller appends one more record.
func (w *Writer) Record() *Encoder {
	if len(w.block) >= blockSize {
		w.flush()
	}
	w.count++
	return &w.block
}

// Size returns the size of the file without its last block.
func (w *Writer) Size() int64 { return int64(len(w.file)) }

// Finish returns the whole file.
func (w *Writer) Finish() []byte {
	if w.count > 0 {
		w.flush()
	}
	return w.file
}

func (w *Writer) flush() {
	// Writing to memory cannot fail.
	var deflated bytes.Buffer
	w.deflater.Reset(&deflated)
	_, _ = w.deflater.Write(w.block)
	_ = w.deflater.Close()
	w.file.Long(w.count)
	w.file.Long(int64(deflated.Len()))
	w.file.Raw(deflated.Bytes())
	w.file.Raw(w.marker[:])
	w.block = w.block[:0]
	w.count = 0
}
