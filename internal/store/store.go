// Package store moves bytes to and from local disks and object stores.
//
// A path is absolute: a local one such as /data/sales/a.parquet, with forward
// slashes, or a URL such as s3://bucket/sales/a.parquet. It is never
// percent-encoded. A missing object is reported as fs.ErrNotExist.
package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// Store is safe for concurrent use.
type Store interface {
	// List visits the entries of dir in no promised order, one at a time.
	// A missing folder is empty.
	List(ctx context.Context, dir string, options ListOptions, visit func(Entry) error) error
	Stat(ctx context.Context, path string) (Entry, error)
	// ReadAt fills p from offset with one request. An object that is too short
	// gives io.ErrUnexpectedEOF.
	ReadAt(ctx context.Context, path string, p []byte, offset int64) error
	// Open streams a whole object.
	Open(ctx context.Context, path string) (io.ReadCloser, error)
	// Create starts an object that replaces any other at path.
	Create(ctx context.Context, path string) (Writer, error)
	// CreateIfAbsent atomically publishes what write produces, or returns
	// fs.ErrExist. After any error, that one too if a request was resent, the
	// object may be ours. It may call write more than once.
	CreateIfAbsent(ctx context.Context, path string, write func(io.Writer) error) error
	// Move renames an object within a disk or bucket, replacing any other. After
	// an error the object may be at both paths, but never at neither.
	Move(ctx context.Context, from, to string) error
	// Clone gives objects a second name within their disk or bucket, in parallel and
	// durably. The new names must be free. A source that is missing is passed over.
	Clone(ctx context.Context, pairs []Pair) error
	// Delete removes objects in parallel and returns those that remain, with
	// the reason. A missing object counts as removed.
	Delete(ctx context.Context, paths []string) map[string]error
	// Concurrency is how many reads are worth having in flight.
	Concurrency() int
}

// Pair is the path of an object, and a second path for it.
type Pair struct {
	From, To string
}

// Writer builds one object. It appears, whole and durable, when Close succeeds.
type Writer interface {
	io.WriteCloser
	// Abort discards the object. It does nothing after a successful Close.
	Abort()
}

// ListOptions narrows a listing.
type ListOptions struct {
	// Recursive lists the files at every depth, and no folders.
	Recursive bool
	// After skips entries whose path below the folder sorts at or before it.
	After string
	// Prefix lets a store leave out the entries whose names do not start with it. It is not for recursive listings.
	Prefix string
	// Unwanted names a folder directly below, which a store may leave out of a recursive listing.
	Unwanted string
	// NamesOnly lets a store leave out Size and Modified where they cost extra.
	NamesOnly bool
}

// Entry is a file or a folder.
type Entry struct {
	Path     string
	Size     int64
	Modified time.Time
	Dir      bool
	// Link is set by List for a symbolic link. The other fields describe its target.
	Link bool
}

// ReadAll returns a whole object.
func ReadAll(ctx context.Context, s Store, path string) ([]byte, error) {
	r, err := s.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// Write creates or replaces an object with what write produces.
func Write(ctx context.Context, s Store, path string, write func(io.Writer) error) error {
	w, err := s.Create(ctx, path)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := write(w); err != nil {
		return err
	}
	return w.Close()
}

// WriteAll creates or replaces a whole object.
func WriteAll(ctx context.Context, s Store, path string, data []byte) error {
	return Write(ctx, s, path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// ListAll returns the entries of dir, sorted by path.
func ListAll(ctx context.Context, s Store, dir string, options ListOptions) ([]Entry, error) {
	var entries []Entry
	err := s.List(ctx, dir, options, func(entry Entry) error {
		entries = append(entries, entry)
		return nil
	})
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return entries, err
}

// Find returns the path of any entry of dir that match accepts, or "". A nil match accepts all.
func Find(
	ctx context.Context, s Store, dir string, options ListOptions, match func(path string) bool,
) (found string, _ error) {
	err := s.List(ctx, dir, options, func(entry Entry) error {
		if match != nil && !match(entry.Path) {
			return nil
		}
		found = entry.Path
		return fs.SkipAll
	})
	if errors.Is(err, fs.SkipAll) {
		return found, nil
	}
	return "", err
}

// Copy streams one object to another path.
func Copy(ctx context.Context, s Store, from, to string) error {
	r, err := s.Open(ctx, from)
	if err != nil {
		return err
	}
	defer r.Close()
	return Write(ctx, s, to, func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
}
