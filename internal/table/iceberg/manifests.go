package iceberg

import (
	"context"
	"errors"
	"fmt"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// readAheadBytes bounds the stored size of the manifests that wait for their visit.
// Decoded, they take about twenty times more memory.
const readAheadBytes = 6 << 20

// manifestKey has all that a manifest's entries depend on. Row ids are assigned after a table is upgraded.
type manifestKey struct {
	path       string
	firstRowID int64
}

func keyOf(file *manifest.File) manifestKey { return manifestKey{file.Path, file.FirstRowID} }

// list returns a snapshot's manifests and the size of the list. A nil snapshot has none.
func (s *snapshot) list(ctx context.Context, of *metadata.Snapshot) (files []manifest.File, size int64, err error) {
	if of == nil {
		return nil, 0, nil
	}
	if of.ManifestList == "" {
		for _, path := range of.V1Manifests {
			files = append(files, manifest.Uncounted(path, of.ID))
		}
		return files, 0, nil
	}
	data, err := store.ReadAll(ctx, s.store, store.LocalPath(of.ManifestList))
	if err == nil {
		files, err = manifest.ReadList(data, of.ID)
	}
	// A list that is cut after its header is valid Avro.
	if err == nil && len(files) == 0 && count(of, "total-data-files") > 0 {
		err = errors.New("it is empty, although its snapshot has files")
	}
	if err != nil {
		return nil, 0, s.unreadable("manifest list", of.ManifestList, err)
	}
	return files, int64(len(data)), nil
}

// liveManifests returns the manifests of the current snapshot that list live files.
func (s *snapshot) liveManifests(ctx context.Context) (live []manifest.File, err error) {
	files, _, err := s.list(ctx, s.current())
	for _, file := range files {
		if !file.Empty() {
			live = append(live, file)
		}
	}
	return live, err
}

func (s *snapshot) unreadable(kind, path string, err error) error {
	return fmt.Errorf(
		"%s: cannot read the %s %s: %w; run again, and if it stays so restore the file or roll the table back",
		s.owner.name, kind, path, err)
}

func (s *snapshot) read(ctx context.Context, file *manifest.File) (*manifest.Manifest, error) {
	data, err := store.ReadAll(ctx, s.store, store.LocalPath(file.Path))
	var m *manifest.Manifest
	if err == nil {
		m, err = manifest.Read(data, file, s.Table)
	}
	if err != nil {
		return nil, s.unreadable("manifest", file.Path, err)
	}
	return m, nil
}

// readCached is read for manifests that will be wanted again.
func (s *snapshot) readCached(ctx context.Context, file *manifest.File) (*manifest.Manifest, error) {
	return s.owner.manifests.Get(ctx, keyOf(file), func() (*manifest.Manifest, int64, error) {
		m, err := s.read(ctx, file)
		if err != nil {
			return nil, 0, err
		}
		return m, m.Memory, nil
	})
}

type manifestReader func(context.Context, *manifest.File) (*manifest.Manifest, error)

// each visits manifests one at a time and in order, while it reads the next ones.
func (s *snapshot) each(
	ctx context.Context, files []manifest.File, read manifestReader, visit func(*manifest.File, *manifest.Manifest) error,
) error {
	readAll := func(ctx context.Context, start parallel.StartFunc[*manifest.Manifest]) error {
		for i := range files {
			err := start(max(1, files[i].Length), func() (*manifest.Manifest, error) { return read(ctx, &files[i]) })
			if err != nil {
				return err
			}
		}
		return nil
	}
	window := parallel.Window{Tasks: max(8, s.store.Concurrency()), Weight: readAheadBytes}
	manifests := parallel.StartReadAhead(ctx, window, readAll)
	defer manifests.Close()
	visited := 0
	return manifests.Each(func(m *manifest.Manifest) error {
		file := &files[visited]
		visited++
		return visit(file, m)
	})
}

// inParallel calls work for each of 0 to count-1, as many at once as the store likes.
func (s *snapshot) inParallel(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	return parallel.ForEach(ctx, count, min(16, s.store.Concurrency()), work)
}

func selectManifests(files []manifest.File, keep func(*manifest.File) bool) (kept []manifest.File) {
	for i := range files {
		if keep(&files[i]) {
			kept = append(kept, files[i])
		}
	}
	return kept
}

func holdsData(file *manifest.File) bool    { return file.Content == manifest.Data }
func holdsDeletes(file *manifest.File) bool { return file.Content != manifest.Data }
