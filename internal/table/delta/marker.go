package delta

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// A writer's marker is a txn action. It cannot show that an earlier commit was overwritten, so each commit adds a txn
// that says that it was made, and one that says which commit it follows. A commit that was followed but never made
// is lost. Checkpoints keep both, and the commit that follows keeps a copy of the one before until there is one.

// witnessSlots bounds those actions. A writer that overwrites a commit does so long before so many others land.
const witnessSlots = 64

func madeID(writer string, sequence int64) string {
	return fmt.Sprintf("%s.made.%d", writer, sequence%witnessSlots)
}

func followedID(writer string, sequence int64) string {
	return fmt.Sprintf("%s.followed.%d", writer, sequence%witnessSlots)
}

func (t *Table) copiesFolder(writer string) string {
	return store.Join(t.location, table.OwnFolder, "commits", writer)
}

func (t *Table) copyPath(writer string, sequence int64) string {
	return store.Join(t.copiesFolder(writer), versionPrefix(sequence)+".json")
}

// lostSequence returns the sequence of the writer's first lost commit, or 0.
func (s *snapshot) lostSequence(writer string) (lost int64) {
	for slot := range int64(witnessSlots) {
		followed := s.transactions[followedID(writer, slot)].Version
		if followed > s.transactions[madeID(writer, slot)].Version && (lost == 0 || followed < lost) {
			lost = followed
		}
	}
	return lost
}

// record adds a txn action, unless the draft has a later one of that id.
func (t *Table) record(d *draft, id string, version int64) {
	at := slices.IndexFunc(d.transactions, func(txn transaction) bool { return txn.AppID == id })
	if at < 0 {
		d.transactions = append(d.transactions, transaction{id, version, new(t.options.Now().UnixMilli())})
		return
	}
	d.transactions[at].Version = max(d.transactions[at].Version, version)
}

// draftMarker puts the marker into a draft, if the writer's last one is the one that it follows.
func (s *snapshot) draftMarker(ctx context.Context, d *draft, marker table.Marker) error {
	t := s.table
	if s.transactions[marker.Writer].Version != marker.Previous {
		return failure.Conflictf("another run of %s committed to %s first; run the command again",
			marker.Writer, t.location)
	}
	t.record(d, marker.Writer, marker.Sequence)
	t.record(d, madeID(marker.Writer, marker.Sequence), marker.Sequence)
	previous := s.tailCommitOf(marker.Writer, marker.Previous)
	if previous == nil {
		return nil
	}
	t.record(d, followedID(marker.Writer, marker.Previous), marker.Previous)
	return s.copyCommit(ctx, previous, t.copyPath(marker.Writer, marker.Previous))
}

// tailCommitOf returns the commit that made a sequence, or nil if a checkpoint has put it beyond overwriting.
func (s *snapshot) tailCommitOf(writer string, sequence int64) *commit {
	id := madeID(writer, sequence)
	made := func(txn transaction) bool { return txn.AppID == id && txn.Version == sequence }
	for _, c := range slices.Backward(s.tail) {
		if slices.ContainsFunc(c.transactions, made) {
			return c
		}
	}
	return nil
}

// copyCommit stores a commit, after the table's metadata, which stands for its own if it has none.
func (s *snapshot) copyCommit(ctx context.Context, c *commit, path string) error {
	t := s.table
	content, err := store.ReadAll(ctx, t.store, c.file.path)
	if err != nil {
		return fmt.Errorf("reading the log file %s: %w", c.file.path, err)
	}
	if !bytes.Contains(content, c.commitInfo) {
		return t.overwrittenConflict()
	}
	return store.WriteAll(ctx, t.store, path,
		slices.Concat(marshal(jsonObject{"metaData": s.metadata}), []byte("\n"), content))
}

func (t *Table) overwrittenConflict() error {
	return failure.Conflictf("another writer overwrote an earlier commit to %s; run the command again", t.location)
}

// pruneCopies deletes the copies of a writer's commits once a checkpoint holds them all. What remains is harmless.
func (s *snapshot) pruneCopies(ctx context.Context, marker table.Marker) {
	if marker.Previous == 0 || s.tailCommitOf(marker.Writer, marker.Previous) != nil {
		return
	}
	t := s.table
	entries, _ := store.ListAll(ctx, t.store, t.copiesFolder(marker.Writer), store.ListOptions{NamesOnly: true})
	var paths []string
	for _, entry := range entries {
		if sequence, _, ok := splitLogName(entry.Path); ok && sequence <= marker.Previous {
			paths = append(paths, entry.Path)
		}
	}
	t.store.Delete(ctx, paths)
}
