package delta

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
)

// checkOverwrites refuses other partitions if a commit after some version came from a job that depends on them.
func (r *repartition) checkOverwrites(ctx context.Context, s *snapshot, after int64) error {
	before := slices.Sorted(slices.Values(storedPartitionNames(r.write.base)))
	wanted := slices.Sorted(slices.Values(storedPartitionNames(r.write.target)))
	if r.wanted.OverwritesChecked || slices.Equal(before, wanted) {
		return nil
	}
	found, err := s.partitionOverwrite(ctx, after)
	if found == nil || err != nil {
		return err
	}
	return failure.Refusef("cannot repartition %s: %s; %s", r.location, found.OverwriteHazard(), table.OverwriteRemedy)
}

// partitionOverwrite returns the newest commit after a version that may have overwritten by partition, or nil.
// It reads as far back as the log goes, since a monthly job hides behind many commits of a stream.
func (s *snapshot) partitionOverwrite(ctx context.Context, after int64) (*table.Commit, error) {
	files, err := s.newestCommits(ctx, int(s.version-after))
	if err != nil {
		return nil, err
	}
	found := make([]*table.Commit, len(files))
	err = s.table.eachRead(ctx, len(files), func(ctx context.Context, i int) error {
		version := s.version - int64(i)
		actions, err := s.headerOf(ctx, version, files[i])
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		c := &table.Commit{Version: strconv.FormatInt(version, 10), Time: commitTime(actions.commitInfo, files[i])}
		describeWriter(c, actions)
		if c.MayOverwritePartitions() {
			found[i] = c
		}
		return nil
	})
	for _, c := range found {
		if c != nil {
			return c, err
		}
	}
	return nil, err
}

// headerOf reads a whole commit unless it is known, since some writers put their commitInfo last.
func (s *snapshot) headerOf(ctx context.Context, version int64, file logFile) (*header, error) {
	if known := s.tailCommit(version); known != nil {
		return &known.header, nil
	}
	var all header
	err := s.table.readJSON(ctx, file, false, func(b *block) error {
		all.merge(&b.header)
		return nil
	})
	return &all, err
}
