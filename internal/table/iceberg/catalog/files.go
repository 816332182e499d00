package catalog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// FileVersion returns the version in the name of a metadata file, such as
// 00007-<uuid>.metadata.json or v7.metadata.json, or false for any other name.
func FileVersion(path string) (version int, isMetadata bool) {
	_, name := store.Split(path)
	if !strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ".metadata.json") || strings.HasPrefix(name, ".") {
		return 0, false
	}
	version, _ = strconv.Atoi(strings.TrimPrefix(name[:strings.IndexAny(name, "-.")], "v"))
	return version, true
}

// OpenFile streams the JSON of a metadata file.
func OpenFile(ctx context.Context, s store.Store, path string) (io.ReadCloser, error) {
	file, err := s.Open(ctx, store.LocalPath(path))
	if err != nil || !strings.HasSuffix(path, ".gz.metadata.json") && !strings.HasSuffix(path, ".gz") {
		return file, err
	}
	text, err := gzip.NewReader(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{text, file}, nil
}

// ReadFile parses a metadata file.
func ReadFile(ctx context.Context, s store.Store, path string) (*metadata.Table, error) {
	var text []byte
	file, err := OpenFile(ctx, s, path)
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(file)
	}
	if errors.Is(err, fs.ErrNotExist) {
		// A missing file must not pass for a missing table, which ingest would create.
		err = errors.New(err.Error())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the metadata file %s: %w", path, err)
	}
	table, err := metadata.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("cannot use the metadata file %s: %w", path, err)
	}
	return table, nil
}

// NextFile is the metadata file that a commit writes.
type NextFile struct {
	Version int
	// Text is the JSON, and Content what the file holds.
	Text, Content []byte
	Suffix        string
}

// PrepareFile applies a change in memory.
func PrepareFile(base *State, change *metadata.Change) (NextFile, error) {
	text, err := base.Metadata.Apply(change, base.File, time.Now())
	next := NextFile{Text: text, Content: text, Suffix: ".metadata.json"}
	if version, exists := FileVersion(base.File); exists {
		next.Version = version + 1
	}
	if strings.EqualFold(base.Metadata.Properties["write.metadata.compression-codec"], "gzip") {
		// Writing to memory cannot fail.
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		_, _ = w.Write(text)
		_ = w.Close()
		next.Content = compressed.Bytes()
		next.Suffix = ".gz" + next.Suffix
	}
	return next, err
}
