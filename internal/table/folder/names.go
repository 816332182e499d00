package folder

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/ownership"
)

const (
	parquetFormat = "parquet"
	orcFormat     = "orc"
	// smallestFile is the size of Parquet's framing alone.
	smallestFile = 12
)

var dateLike = lazyregexp.New(`^[0-9][0-9-]*$`)

// NamesPartition reports whether a subfolder is named like part of a table, as day=1 and 2024 are.
func NamesPartition(name string) bool {
	return strings.Contains(name, "=") || dateLike.MatchString(name)
}

var formatByExtension = map[string]string{
	".parquet": parquetFormat, ".parq": parquetFormat, ".pqt": parquetFormat, ".pq": parquetFormat, ".orc": orcFormat,
	".json": "", ".jsonl": "", ".csv": "", ".tsv": "", ".txt": "", ".md": "", ".avro": "", ".tmp": "", ".inprogress": "",
}

// sniffer tells formats apart. Hive, Trino and Athena write no extension, so
// it reads the first bytes of one file for each kind of name.
type sniffer struct {
	store store.Store
	known map[nameKind]string
}

type nameKind struct {
	extension string
	numbered  bool
}

// format returns "" for a file that is neither Parquet nor ORC.
func (s *sniffer) format(ctx context.Context, file store.Entry) (string, error) {
	name := path.Base(file.Path)
	kind := nameKind{extension: strings.ToLower(path.Ext(name))}
	if format, found := formatByExtension[kind.extension]; found || file.Size < smallestFile {
		return format, nil
	}
	kind.numbered = strings.ContainsAny(name, "0123456789")
	if format, found := s.known[kind]; found {
		return format, nil
	}
	magic := make([]byte, 4)
	err := s.store.ReadAt(ctx, file.Path, magic, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	switch {
	case string(magic) == "PAR1" || string(magic) == "PARE":
		s.known[kind] = parquetFormat
	case string(magic[:3]) == "ORC":
		s.known[kind] = orcFormat
	default:
		s.known[kind] = ""
	}
	return s.known[kind], nil
}

// below returns the part of p after root, and whether p lies inside root.
func below(root, p string) (string, bool) {
	return strings.CutPrefix(p, store.Join(root))
}

// at is the inverse of below, where "." is the root itself.
func at(root, relative string) string {
	if relative == "." {
		return root
	}
	return store.Join(root, relative)
}

// ancestors returns the folders above dir, nearest first.
func ancestors(dir string) (found []string) {
	for parent, name := store.Split(dir); name != ""; parent, name = store.Split(parent) {
		found = append(found, parent)
	}
	return found
}

// MayHoldData reports whether a file of this name could be Parquet or ORC.
func MayHoldData(name string) bool {
	format, known := formatByExtension[strings.ToLower(path.Ext(name))]
	return !ownership.Hidden(name) && (!known || format != "")
}
