package iceberg

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
	"github.com/desilt/desilt/internal/table/undo"
)

// streamKeys are where streaming writers put their identity in a snapshot's summary.
var streamKeys = []string{"spark.sql.streaming.queryId", "flink.job-id", "kafka.connect.commit-id"}

func (s *snapshot) History(ctx context.Context, limit int) ([]table.Commit, error) {
	var snapshots []*metadata.Snapshot
	for ancestor := range s.Ancestors(s.Head()) {
		if len(snapshots) >= limit {
			break
		}
		snapshots = append(snapshots, ancestor)
	}
	commits := make([]table.Commit, len(snapshots))
	position := map[int64]int{}
	for i, ancestor := range snapshots {
		commits[i] = s.describeCommit(ancestor)
		position[ancestor.ID] = i
	}
	d := s.newDescriber(table.Scan{})
	return commits, s.eachAdded(ctx, snapshots, func(e *manifest.Entry) {
		commit := &commits[position[e.SnapshotID]]
		commit.Added = append(commit.Added, table.File{
			Path:      store.LocalPath(e.Path),
			Size:      e.Size,
			Rows:      e.Rows,
			Modified:  commit.Time.UnixMilli(),
			Partition: d.partitionOf(e.Partition).Partition,
		})
	})
}

// eachAdded visits the data files that the snapshots added.
func (s *snapshot) eachAdded(ctx context.Context, snapshots []*metadata.Snapshot, visit func(*manifest.Entry)) error {
	if len(snapshots) == 0 {
		return nil
	}
	addsData := func(file *manifest.File) bool { return holdsData(file) && file.Files[manifest.Added] != 0 }
	live, err := s.liveManifests(ctx)
	if err != nil {
		return err
	}
	stillListed := map[int64][]manifest.File{}
	for _, file := range selectManifests(live, addsData) {
		stillListed[file.SnapshotID] = append(stillListed[file.SnapshotID], file)
	}
	own := make([][]manifest.File, len(snapshots))
	err = s.inParallel(ctx, len(snapshots), func(ctx context.Context, i int) error {
		// Most snapshots' manifests are still in the newest list, which saves reading their own.
		var added int64
		for _, file := range stillListed[snapshots[i].ID] {
			added += file.Files[manifest.Added]
		}
		own[i] = stillListed[snapshots[i].ID]
		if added > 0 && added == count(snapshots[i], "added-data-files") {
			return nil
		}
		files, _, err := s.list(ctx, snapshots[i])
		own[i] = selectManifests(files,
			func(file *manifest.File) bool { return addsData(file) && file.SnapshotID == snapshots[i].ID })
		return err
	})
	if err != nil {
		return err
	}
	return s.each(ctx, slices.Concat(own...), s.readCached, func(file *manifest.File, m *manifest.Manifest) error {
		for i := range m.Live {
			if m.Live[i].Status == manifest.Added && m.Live[i].SnapshotID == file.SnapshotID {
				visit(&m.Live[i])
			}
		}
		return nil
	})
}

// count returns a figure of a snapshot's summary. Writers leave out zeros.
func count(snapshot *metadata.Snapshot, key string) int64 {
	number, _ := strconv.ParseInt(snapshot.Summary[key], 10, 64)
	return number
}

func (s *snapshot) describeCommit(snapshot *metadata.Snapshot) table.Commit {
	summary := snapshot.Summary
	commit := table.Commit{
		Version:   version(snapshot.ID),
		Time:      time.UnixMilli(snapshot.Time),
		Operation: summary["operation"],
		Kind:      kindOf(snapshot),
		Engine:    strings.TrimSpace(summary["engine-name"] + " " + summary["engine-version"]),
		Writer: cmp.Or(summary[streamKeys[0]], summary[streamKeys[1]], summary[writerKey], summary["app-id"],
			summary["spark.app.id"]),
		Parameters:   map[string]string{},
		Metrics:      map[string]string{},
		FilesRemoved: count(snapshot, "deleted-data-files"),
		BytesRemoved: count(snapshot, "removed-files-size"),
		Refills:      s.refills(snapshot),
	}
	for key, value := range summary {
		switch prefix, _, _ := strings.Cut(key, "-"); prefix {
		case "added", "removed", "deleted", "total", "changed", "manifests", "entries":
			commit.Metrics[key] = value
		default:
			commit.Parameters[key] = value
		}
	}
	if summary[streamKeys[1]] != "" {
		commit.Engine = cmp.Or(commit.Engine, "flink")
	} else if summary[streamKeys[2]] != "" {
		commit.Engine = cmp.Or(commit.Engine, "kafka-connect")
	} else if summary["trino_query_id"] != "" {
		commit.Engine = cmp.Or(commit.Engine, "trino")
	}
	return commit
}

func kindOf(snapshot *metadata.Snapshot) table.CommitKind {
	operation := snapshot.Summary["operation"]
	added := count(snapshot, "added-data-files")
	switch {
	case undo.Marked(snapshot.Summary):
		return table.Undone
	case operation == "replace" && added+count(snapshot, "deleted-data-files") > 0:
		return table.Compacted
	case operation == "replace":
		return table.Other
	case slices.ContainsFunc(streamKeys, func(key string) bool { return snapshot.Summary[key] != "" }):
		return table.Streamed
	case operation == "append":
		return table.Appended
	case snapshot.Summary["replace-partitions"] == "true",
		operation == "overwrite" && added == count(snapshot, "total-data-files"):
		return table.Overwritten
	case operation == "overwrite" || operation == "delete":
		return table.Merged
	}
	return table.Other
}
