package iceberg

import (
	"fmt"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// hashesPaths reports whether the table spreads its data files over a bucket's prefixes.
func (s *snapshot) hashesPaths() bool {
	return strings.EqualFold(s.Properties["write.object-storage.enabled"], "true")
}

// namesBelowHash returns the last two names of the table's location if its data lies outside it.
// They tell apart the tables that share a data folder.
func (s *snapshot) namesBelowHash() []string {
	if within(s.Dir("data"), s.Location) {
		return nil
	}
	_, _, key := store.ParseURL(store.Canonical(s.Location))
	names := strings.Split(strings.Trim(key, "/"), "/")
	return names[max(0, len(names)-2):]
}

// partitionDir returns the folder for a partition's new files. No reader computes the hash in a path, so
// ours is of the partition and the current snapshot: that spreads the load, and lets a plan name the folder.
func (s *snapshot) partitionDir(partition *metadata.Partition) string {
	dir := store.LocalPath(s.Dir("data"))
	spec := s.SpecByID(partition.SpecID)
	if !s.hashesPaths() {
		return spec.Dir(dir, partition.Values)
	}
	bits := fmt.Sprintf("%064b", xxh3.HashStringSeed(partition.Key, uint64(s.Head())))
	names := append([]string{bits[:4], bits[4:8], bits[8:12], bits[12:20]}, s.namesBelowHash()...)
	dir = store.Join(dir, names...)
	if strings.EqualFold(s.Properties["write.object-storage.partitioned-paths"], "false") {
		return dir
	}
	return spec.Dir(dir, partition.Values)
}
