package iceberg

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/table/sweep"
)

// libraryData is what the Java library, PyIceberg and their ports write. It may start with the last bits of a hash.
const libraryData = `([01]{8}-)?\d{5,}-\d+-` + sweep.UUID + `(-\d+)*(-deletes)?\.(parquet|orc|avro|puffin)`

const versionSuffix = `(\.gz)?\.metadata\.json(\.gz)?`

var (
	versionNames  = sweep.Names(`(v\d+|\d+-` + sweep.UUID + `)` + versionSuffix)
	dataNames     = sweep.Names(libraryData, sweep.DesiltData, sweep.TrinoData, sweep.BareData)
	metadataNames = sweep.Names(
		sweep.UUID+`-m\d+\.avro`,
		`optimized-m-[\d-]*`+sweep.UUID+`[\d-]*\.avro`,
		`snap-\d+-\d+-`+sweep.UUID+`\.avro`,
		`(v\d+|(\d+-)?`+sweep.UUID+`)`+versionSuffix,
		`[\w-]+-`+sweep.UUID+`\.stats`,
		`partition-stats-\d+-`+sweep.UUID+`\.(parquet|orc|avro)`,
	)
	// isHashPath matches the folders that spread files over a bucket: in bits or, from older writers, in base 64 or 16.
	// Four bytes in base 64 can end in only four letters, which tells them from a folder such as "backup".
	isHashPath = sweep.Names(`[01]{4}/[01]{4}/[01]{4}(/[01]{8})?`, `[\w-]{5}[AQgw]`, `[0-9a-f]{8}`)
)

// places says where the table's writers put their files, and how they name them.
func (s *snapshot) places() []table.Place {
	// Deletion vectors lie outside the partitions' folders, as the files of an unpartitioned table do.
	specs := [][]string{nil}
	for _, spec := range s.Specs {
		var names []string
		for _, field := range spec.Fields {
			names = append(names, field.Name)
		}
		specs = append(specs, names)
	}
	isPartition := func(folders []string) bool {
		return slices.ContainsFunc(specs, func(names []string) bool { return sweep.IsPartitionPath(folders, names) })
	}
	dataDir := store.Canonical(s.Dir("data"))
	places := []table.Place{
		{Dir: dataDir, Below: isPartition, Names: dataNames},
		{Dir: store.Canonical(s.Dir("metadata")), Names: metadataNames, Metadata: true},
	}
	if s.hashesPaths() {
		places = append(places, table.Place{Dir: dataDir, Below: s.hashed(isPartition), Names: dataNames})
	}
	// What was written before the table was given other folders is still here.
	if usual := store.Join(store.Canonical(s.Location), "data"); usual != dataDir {
		places = append(places, table.Place{Dir: usual, Below: isPartition, Names: dataNames})
	}
	return places
}

// hashed recognises the folders of the object storage layout: a hash, the last two names
// of the table's location if the data lies outside it, and perhaps the partition.
func (s *snapshot) hashed(isPartition func([]string) bool) func([]string) bool {
	tableNames := s.namesBelowHash()
	return func(folders []string) bool {
		// Thousands of tables may share a data folder, so the cheap test comes first.
		for _, hashLength := range []int{1, 3, 4} {
			end := hashLength + len(tableNames)
			if end > len(folders) || !slices.Equal(folders[hashLength:end], tableNames) {
				continue
			}
			if isHashPath(strings.Join(folders[:hashLength], "/")) && isPartition(folders[end:]) {
				return true
			}
		}
		return false
	}
}

// IsVersion reports whether a file is named as writers name a version of a table's metadata.
func IsVersion(path string) bool {
	_, name := store.Split(path)
	return versionNames(name)
}

// Whereabouts returns the identity, location and metadata file of a table that exists, as they were last read.
func (t *Table) Whereabouts() (uuid, location, metadataFile string) {
	state := t.newest.Load()
	return state.Metadata.UUID, store.LocalPath(state.Metadata.Location), state.File
}

// Footprint implements table.Logged. Every snapshot counts, since only an expiry ends a reader's right to it.
func (t *Table) Footprint(ctx context.Context, _ time.Time) (*table.Footprint, error) {
	s, err := t.refresh(ctx)
	if err != nil {
		return nil, err
	}
	footprint := &table.Footprint{Files: s.eachReferenced}
	if !s.isCopy() {
		footprint.Places = s.places()
	}
	return footprint, nil
}

// isCopy reports whether the metadata lies outside its own folder. It then names the original's places and files.
func (s *snapshot) isCopy() bool {
	return !within(connect.Resolve(s.state.File), connect.Resolve(s.Dir("metadata")))
}

// eachReferenced passes over the snapshots whose manifests have been expired, here or by the original of a copy,
// since nobody can read those any more. If the current snapshot lacks one, it visits the rest and returns that error.
func (s *snapshot) eachReferenced(ctx context.Context, visit func(path string)) error {
	var heads []*metadata.Snapshot
	if head := s.current(); head != nil && !s.isCopy() {
		heads = append(heads, head)
	}
	live, headErr := s.gather(ctx, heads, nil, false)
	if errors.Is(headErr, fs.ErrNotExist) {
		live = nil
	} else if headErr != nil {
		return headErr
	}
	older, err := s.gather(ctx, s.Snapshots, live, true)
	if err != nil {
		return err
	}
	visit(s.state.File)
	for _, files := range []reach{live, older} {
		for _, file := range files {
			visit(file.path)
		}
	}
	return headErr
}
