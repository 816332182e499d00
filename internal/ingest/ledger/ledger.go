// Package ledger records which source files a table has taken in.
//
// The ledger is a few immutable objects beside the table's data. A write first
// stores a new object under an unused number, and then commits that number as
// the table's marker together with the rows, so an object counts only once its
// rows do. Entries are sorted by hash, so a look-up reads only the parts that
// could hold its keys, and each object absorbs the smaller ones before it, so
// there are about log2(files) objects.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// Writer names the table's marker.
const Writer = "desilt.ingest"

const suffix = ".ledger"

// ErrOtherTable means that another table now has the name. Its ledger may be in another folder.
var ErrOtherTable = failure.Conflictf("another writer created the table; run again")

// Progress is the part of a table that says which object counts.
type Progress interface {
	Progress(ctx context.Context, writer string) (table.Marker, error)
}

// Ledger is the state that one marker selects.
type Ledger struct {
	// Sequence is the marker's, or 0 if nothing was ever ingested.
	Sequence int64

	progress Progress
	store    store.Store
	dir      string
	tableID  string
	segments []segment
	// stored lists the objects in dir, committed or not, in order.
	stored []int64
}

// Open returns the newest ledger of a table. Any of its methods gives a
// conflict if another ingest has since replaced an object that it needs.
func Open(ctx context.Context, progress Progress, s store.Store, info *table.Info) (*Ledger, error) {
	l := &Ledger{
		progress: progress,
		store:    s,
		dir:      store.Join(info.Location, table.OwnFolder, "ingest"),
		tableID:  info.ID,
	}
	// Listing comes first, so that whatever it finds builds on this marker or an older one.
	if err := l.list(ctx); err != nil {
		return nil, err
	}
	marker, err := progress.Progress(ctx, Writer)
	if err != nil {
		return nil, err
	}
	l.Sequence = marker.Sequence
	if l.Sequence == 0 {
		return l, l.checkMarkerNotLost(ctx)
	}
	if marker.TableID != l.tableID {
		return nil, fmt.Errorf("%s: %w", info.Location, ErrOtherTable)
	}
	head, err := l.trailer(ctx, l.Sequence)
	l.segments = head.Segments
	return l, l.explain(ctx, l.Sequence, err)
}

// At returns the ledger that another marker selected, only to be read, and the sequence of the one that it followed.
// Its objects may have been pruned, which is a conflict.
func (l *Ledger) At(ctx context.Context, sequence int64) (other *Ledger, previous int64, err error) {
	other = &Ledger{Sequence: sequence, progress: l.progress, store: l.store, dir: l.dir, tableID: l.tableID}
	if sequence == 0 {
		return other, 0, nil
	}
	head, err := other.trailer(ctx, sequence)
	other.segments = head.Segments
	return other, head.Previous, other.explain(ctx, sequence, err)
}

func (l *Ledger) path(sequence int64) string {
	return store.Join(l.dir, fmt.Sprintf("%020d%s", sequence, suffix))
}

func (l *Ledger) list(ctx context.Context) error {
	err := l.store.List(ctx, l.dir, store.ListOptions{NamesOnly: true}, func(entry store.Entry) error {
		_, name := store.Split(entry.Path)
		if sequence, err := strconv.ParseInt(strings.TrimSuffix(name, suffix), 10, 64); err == nil {
			l.stored = append(l.stored, sequence)
		}
		return nil
	})
	slices.Sort(l.stored)
	return err
}

func (l *Ledger) trailer(ctx context.Context, sequence int64) (trailer, error) {
	object, err := l.store.Stat(ctx, l.path(sequence))
	if err != nil {
		return trailer{}, err
	}
	tail := make([]byte, min(object.Size, maxTail))
	if err := l.store.ReadAt(ctx, object.Path, tail, object.Size-int64(len(tail))); err != nil {
		return trailer{}, err
	}
	return decodeTrailer(tail)
}

// checkMarkerNotLost tells a table that has lost its marker from a new one in an old one's place.
func (l *Ledger) checkMarkerNotLost(ctx context.Context) error {
	if len(l.stored) == 0 {
		return nil
	}
	newest := l.stored[len(l.stored)-1]
	head, err := l.trailer(ctx, newest)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && head.Previous != 0 && head.Table != "" && head.Table == l.tableID:
		return failure.Refusef("%s shows earlier ingests, but the table no longer holds their marker %q, so rows could be "+
			"loaded twice; move the loaded files out of the source and delete that folder to start afresh", l.dir, Writer)
	}
	return l.explain(ctx, newest, err)
}

// explain classifies an error in reading an object.
func (l *Ledger) explain(ctx context.Context, sequence int64, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		marker, err := l.progress.Progress(ctx, Writer)
		if err != nil {
			return err
		}
		if marker.Sequence != l.Sequence {
			return failure.Conflictf("another ingest has replaced %s; run again", l.path(sequence))
		}
	} else if !errors.Is(err, errDamaged) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("reading %s: %w", l.path(sequence), err)
	}
	return failure.Refusef("%s, the record of which files were loaded, is missing or damaged, so rows could be "+
		"loaded twice; restore it, or copy it from the table that this one was cloned from", l.path(sequence))
}
