package delta

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

// snapshot is one version: a checkpoint, which stays in the store, and the commits after it.
type snapshot struct {
	*definition
	table      *Table
	version    int64
	last       logFile
	checkpoint *checkpoint
	tail       []*commit

	transactions map[string]transaction
	domains      map[string]domain
	info         table.Info
	partitions   *partitions
	index        func() *tailIndex
}

// tailCommit returns a version's commit if s, which may be nil, holds it.
func (s *snapshot) tailCommit(version int64) *commit {
	if s == nil || version <= s.checkpoint.version || version > s.version {
		return nil
	}
	return s.tail[version-s.checkpoint.version-1]
}

// reconcile works out the state that the checkpoint and the tail leave.
func (s *snapshot) reconcile(earlier *snapshot) (err error) {
	var all header
	all.merge(&s.checkpoint.header)
	for _, c := range s.tail {
		all.merge(&c.header)
	}
	if all.protocol == nil || all.metadata == nil {
		first := slices.Concat(s.checkpoint.parts, []logFile{{path: s.table.commitPath(0)}})[0]
		return corrupt(first.path, errors.New("it lacks the table's protocol or metadata"))
	}
	if earlier != nil && earlier.protocol == all.protocol && earlier.metadata == all.metadata {
		s.definition = earlier.definition
	} else {
		s.definition, err = define(all.protocol, all.metadata)
		if err != nil {
			return corrupt(s.metadataSource(), err)
		}
	}
	s.transactions = map[string]transaction{}
	s.domains = map[string]domain{}
	for _, txn := range all.transactions {
		s.transactions[txn.AppID] = txn
	}
	for _, d := range all.domains {
		s.domains[d.Domain] = d
		if d.Removed {
			delete(s.domains, d.Domain)
		}
	}
	s.partitions = newPartitions(s.table, s.definition)
	s.index = sync.OnceValue(func() *tailIndex { return indexTail(s.tail) })
	s.info = s.describe(s.table.location)
	s.info.Version = strconv.FormatInt(s.version, 10)
	s.info.Modified = time.Unix(0, s.last.modified).UTC()
	if c := s.tailCommit(s.version); c != nil {
		s.info.Modified = commitTime(c.commitInfo, c.file)
	}
	s.info.Order, _ = s.clustering()
	return nil
}

func (s *snapshot) metadataSource() string {
	for _, c := range slices.Backward(s.tail) {
		if c.metadata != nil {
			return c.file.path
		}
	}
	return s.checkpoint.parts[0].path
}

// Info implements table.Snapshot.
func (s *snapshot) Info() *table.Info { return &s.info }

// describe returns the parts of Info that do not depend on the version.
func (d *definition) describe(location string) table.Info {
	info := table.Info{
		Format:           "delta",
		Location:         location,
		ID:               d.metadata.ID,
		Schema:           d.fields,
		PartitionColumns: d.partitionColumns,
		Generated:        d.generatedColumns(nil),
		Properties:       d.metadata.Configuration,
		Features:         d.features,
	}
	if created := d.metadata.CreatedTime; created != nil && *created > 0 {
		info.Created = time.UnixMilli(*created).UTC()
	}
	if size, err := units.ParseSize(d.property(targetSizeProperty)); err == nil {
		info.TargetSize = size
	}
	return info
}

func parseVersion(text string) (int64, error) {
	version, err := strconv.ParseUint(text, 10, 62)
	if err != nil {
		return 0, fmt.Errorf("%q is not a version of a Delta table", text)
	}
	return int64(version), nil
}
