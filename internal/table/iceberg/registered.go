package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// isHadoopVersion reports whether a metadata file is named as in a table without a catalog: v7.metadata.json.
func isHadoopVersion(path string) bool {
	_, name := store.Split(path)
	return strings.HasPrefix(name, "v")
}

// sinceRegistration leaves out the versions that the table had before it was registered in a catalog, which numbers
// its own from 0 again. It refuses if a writer without the catalog has added another since.
func (s *snapshot) sinceRegistration(ctx context.Context, paths []string) ([]string, error) {
	if isHadoopVersion(s.state.File) || !slices.ContainsFunc(paths, isHadoopVersion) {
		return paths, nil
	}
	registered, err := s.registeredVersion(ctx, paths)
	if err != nil || registered == 0 {
		return paths, err
	}
	var since []string
	for _, path := range paths {
		if !isHadoopVersion(path) {
			since = append(since, path)
			continue
		}
		if number, _ := VersionNumber(path); number > registered {
			return nil, failure.Refusef("%s is newer than the version that was registered in this catalog, so a "+
				"writer still uses the table by its path; if none does, delete that file", path)
		}
	}
	return since, nil
}

// registeredVersion returns the number of the Hadoop version that the catalog's history starts from, or 0 if unknown.
func (s *snapshot) registeredVersion(ctx context.Context, paths []string) (int, error) {
	if number := lastHadoopVersion(s.MetadataLog); number > 0 {
		return number, nil
	}
	// The log no longer reaches back so far, but that of the catalog's first version does.
	first := ""
	lowest := math.MaxInt
	for _, path := range paths {
		if number, numbered := VersionNumber(path); numbered && !isHadoopVersion(path) && number < lowest {
			first = path
			lowest = number
		}
	}
	if first == "" {
		return 0, nil
	}
	content, err := readOutline(ctx, s.store, first)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil || content == nil {
		return 0, err
	}
	return lastHadoopVersion(content.Log), nil
}

func lastHadoopVersion(log []metadata.LogEntry) int {
	for _, entry := range slices.Backward(log) {
		if isHadoopVersion(entry.File) {
			number, _ := VersionNumber(entry.File)
			return number
		}
	}
	return 0
}
