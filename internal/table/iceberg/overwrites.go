package iceberg

import (
	"time"

	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

// refillPause is the longest time between the two snapshots of one overwrite by PyIceberg.
const refillPause = time.Minute

// partitionOverwrite returns the newest retained snapshot from a time on, of any branch, that may have
// overwritten by partition. It is nil if there is none.
func (s *snapshot) partitionOverwrite(since int64) *table.Commit {
	var newest *table.Commit
	for _, one := range s.Snapshots {
		if one.Time < since {
			continue
		}
		c := s.describeCommit(one)
		if c.MayOverwritePartitions() && (newest == nil || c.Time.After(newest.Time)) {
			newest = &c
		}
	}
	return newest
}

// refills recognises PyIceberg's dynamic overwrite, which has no mark: it deletes some of the table's files whole,
// and appends at once. Writers on Iceberg's Java library state their version, and mark theirs.
func (s *snapshot) refills(one *metadata.Snapshot) bool {
	if one.Summary["operation"] != "append" || one.Summary["iceberg-version"] != "" || one.Parent == nil {
		return false
	}
	parent := s.Snapshot(*one.Parent)
	if parent == nil || parent.Summary["operation"] != "delete" || parent.Summary["iceberg-version"] != "" {
		return false
	}
	deletedPart := count(parent, "deleted-data-files") > 0 && count(parent, "total-data-files") > 0
	return deletedPart && one.Time-parent.Time < refillPause.Milliseconds()
}
