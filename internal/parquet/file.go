// Package parquet reads Parquet files into column vectors. Corrupt input gives
// an error that names the file, never a panic or a huge allocation.
package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
)

const (
	// WholeFileLimit is the largest file that Open reads with one request.
	WholeFileLimit = 16 << 20
	tailGuess      = 64 << 10
	defaultWindow  = 32 << 20
	// Magic begins and ends every Parquet file.
	Magic       = "PAR1"
	trailerSize = 8
	maxFooter   = 256 << 20
)

// File is an open Parquet file. Cursors may read it concurrently.
type File struct {
	Path      string
	Rows      int64
	RowGroups []RowGroup
	KeyValues map[string]string
	CreatedBy string
	// Window is how much the cursors of one row group together read ahead, if the file is read in ranges.
	Window int64

	store store.Store
	size  int64
	// tail is the end of the file, or all of it.
	tail              []byte
	borrowed          bool
	prefetched        []extent
	decompressed      map[compressedPage][]byte
	footer, rawSchema []byte
	chunks            []chunk
	// bound remembers the last call of Bind.
	bound struct {
		sync.Mutex
		projection *Projection
		binding    *Binding
	}
}

var files = sync.Pool{New: func() any { return new(File) }}

// Open reads a small file whole, and of a large one the footer.
func Open(ctx context.Context, s store.Store, path string, size int64) (*File, error) {
	if size > WholeFileLimit {
		return OpenFooter(ctx, s, path, size)
	}
	return open(ctx, s, path, size, size)
}

// OpenFooter reads only the end of a file. Cursors then read it in ranges.
func OpenFooter(ctx context.Context, s store.Store, path string, size int64) (*File, error) {
	return open(ctx, s, path, size, min(size, tailGuess))
}

// FromBytes opens a file that is in memory, and stays there until Close.
func FromBytes(path string, data []byte) (*File, error) {
	f := newFile(nil, path, int64(len(data)))
	f.tail = data
	f.borrowed = true
	return f.opened(f.readFooter(context.Background()))
}

func open(ctx context.Context, s store.Store, path string, size, tail int64) (*File, error) {
	f := newFile(s, path, size)
	err := f.readTail(ctx, max(tail, 0))
	if err == nil {
		err = f.readFooter(ctx)
	}
	return f.opened(err)
}

func newFile(s store.Store, path string, size int64) *File {
	f := files.Get().(*File)
	*f = File{Path: path, Window: defaultWindow, store: s, size: size, chunks: f.chunks[:0], RowGroups: f.RowGroups[:0]}
	return f
}

// opened returns the file, or closes it if opening it failed.
func (f *File) opened(err error) (*File, error) {
	if err != nil {
		err = f.wrap(err)
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close releases the file's memory. Nothing read from it may be used afterwards, except strings and schemas.
func (f *File) Close() {
	if !f.borrowed {
		pool.Put(f.tail)
	}
	for _, e := range f.prefetched {
		pool.Put(e.data)
	}
	for _, raw := range f.decompressed {
		pool.Put(raw)
	}
	f.tail = nil
	f.decompressed = nil
	f.prefetched = nil
	f.footer = nil
	f.rawSchema = nil
	files.Put(f)
}

// wrap adds the file's path to an error.
func (f *File) wrap(err error) error { return fmt.Errorf("cannot read %s: %w", f.Path, err) }

func (f *File) readTail(ctx context.Context, n int64) error {
	f.tail = pool.Resize(f.tail, int(n))
	return f.readAt(ctx, f.tail, f.size-n)
}

func (f *File) readAt(ctx context.Context, p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	err := f.store.ReadAt(ctx, f.Path, p, offset)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("it is shorter than the %d bytes expected, so it is truncated: %w", f.size, err)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("it is missing: %w", fs.ErrNotExist)
	}
	return err
}

func (f *File) readFooter(ctx context.Context) error {
	if len(f.tail) < len(Magic)+trailerSize {
		return errors.New("it is too short to be a Parquet file")
	}
	trailer := f.tail[len(f.tail)-trailerSize:]
	if string(trailer[4:]) == "PARE" {
		return errEncrypted
	}
	if string(trailer[4:]) != Magic {
		return errors.New("it does not end as a Parquet file does, so it is truncated or of another format")
	}
	footerBytes := int64(binary.LittleEndian.Uint32(trailer)) + trailerSize
	if footerBytes > f.size || footerBytes > maxFooter {
		return fmt.Errorf("%w: it claims %d bytes", errFooter, footerBytes)
	}
	if footerBytes > int64(len(f.tail)) {
		if err := f.readTail(ctx, footerBytes); err != nil {
			return err
		}
	}
	f.footer = f.tail[len(f.tail)-int(footerBytes) : len(f.tail)-trailerSize]
	return f.parseFooter()
}

// Schema returns the file's columns.
func (f *File) Schema() ([]schema.Field, error) {
	stored, err := parseSchema(f.rawSchema)
	if err != nil {
		return nil, f.wrap(err)
	}
	return stored.root.field().Fields, nil
}

// HasHiveSchema reports whether the root of the file's schema has the name that Hive's writer gives it.
func (f *File) HasHiveSchema() bool {
	// The root comes first, and its name after at most a few numbers. Thrift puts a string's length before it.
	const rootBytes = 24
	return bytes.Contains(f.rawSchema[:min(len(f.rawSchema), rootBytes)], []byte("\x0bhive_schema"))
}

// Metadata decodes the whole footer, with its statistics.
func (f *File) Metadata() (*format.FileMetaData, error) {
	metadata := new(format.FileMetaData)
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), append([]byte(nil), f.footer...), metadata); err != nil {
		return nil, f.wrap(fmt.Errorf("%w: %w", errFooter, err))
	}
	return metadata, nil
}
