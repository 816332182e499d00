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

func readFile(ctx context.Context, s store.Store, path string) (*metadata.Table, error) {
	var table *metadata.Table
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
	if table, err = metadata.Parse(text); err != nil {
		return nil, fmt.Errorf("cannot use the metadata file %s: %w", path, err)
	}
	return table, nil
}

// nextFile is the metadata file that a commit writes.
type nextFile struct {
	version int
	// text is the JSON, and content what the file holds.
	text, content []byte
	suffix        string
}

func prepareFile(base *State, change *metadata.Change) (nextFile, error) {
	text, err := base.Metadata.Apply(change, base.File, time.Now())
	next := nextFile{text: text, content: text, suffix: ".metadata.json"}
	if version, exists := FileVersion(base.File); exists {
		next.version = version + 1
	}
	if strings.EqualFold(base.Metadata.Properties["write.metadata.compression-codec"], "gzip") {
		// Writing to memory cannot fail.
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		_, _ = w.Write(text)
		_ = w.Close()
		next.content = compressed.Bytes()
		next.suffix = ".gz" + next.suffix
	}
	return next, err
}
