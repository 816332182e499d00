package folder

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// journalVersion changes when an older program could misread an entry.
const journalVersion = 2

// journal is a folder of numbered entries, of which only the highest counts. An
// entry is created only if its number is free, so all runs agree on each step
// without a lock. The highest is never deleted, so a run that stalled and
// re-creates a lower one changes nothing.
//
// At rest, the journal holds only empty files, since Polars fails on any other that is not Parquet. An
// idle entry with nothing to remember is written empty. Any other is parked: copied to the sibling, then emptied.
type journal struct {
	store   store.Store
	root    string
	sibling sibling
}

func newJournal(s store.Store, root string) journal { return journal{s, root, siblingOf(root)} }

// What follows an entry's number in the names of the journal's files. The marks are empty.
const (
	entrySuffix = ".json"
	// undoneSuffix marks an idle entry that an undo wrote.
	undoneSuffix = ".undone"
	// parkedInfix marks a parked entry, and is followed by its author, which names the copy.
	parkedInfix = ".parked-"
)

func (j journal) numbered(number int64, suffix string) string {
	return store.Join(j.root, journalDir, fmt.Sprintf("%020d%s", number, suffix))
}

func (j journal) path(number int64) string { return j.numbered(number, entrySuffix) }

func (j journal) undoneMark(number int64) string { return j.numbered(number, undoneSuffix) }

func parkedPath(author string) string { return outsideDir + "/." + author + ".entry" }

// position is the highest entry of a listing.
type position struct {
	number int64
	// parkedBy is the entry's author, if it is parked.
	parkedBy string
}

// list returns the highest entry, and the files of all lower ones.
func (j journal) list(ctx context.Context) (newest position, superseded []string, _ error) {
	files, err := store.ListAll(ctx, j.store, store.Join(j.root, journalDir), store.ListOptions{NamesOnly: true})
	for _, file := range slices.Backward(files) {
		stem, _, _ := strings.Cut(path.Base(file.Path), ".")
		number, _ := strconv.ParseInt(stem, 10, 64)
		if file.Path == j.path(number) {
			newest.number = number
			break
		}
	}
	for _, file := range files {
		stem, _, _ := strings.Cut(path.Base(file.Path), ".")
		number, _ := strconv.ParseInt(stem, 10, 64)
		author, parked := strings.CutPrefix(file.Path, j.numbered(number, parkedInfix))
		switch {
		case number == newest.number && parked:
			newest.parkedBy = author
		case number >= newest.number:
		case parked:
			superseded = append(superseded, file.Path, j.locate(parkedPath(author)))
		case file.Path == j.path(number), file.Path == j.undoneMark(number):
			superseded = append(superseded, file.Path)
		}
	}
	return newest, superseded, err
}

// state returns the highest entry, or an idle one numbered 0. A parked entry lacks what it remembers.
func (j journal) state(ctx context.Context) (*entry, error) {
	for missing := int64(-1); ; {
		newest, _, err := j.list(ctx)
		if err != nil || newest.number == 0 {
			return &entry{Phase: idle}, err
		}
		data, err := store.ReadAll(ctx, j.store, j.path(newest.number))
		if errors.Is(err, fs.ErrNotExist) && newest.number != missing {
			missing = newest.number // A newer entry has replaced it.
			continue
		}
		if err != nil {
			return nil, err
		}
		return j.parse(newest.number, data)
	}
}

// head is state, with all that the entry remembers.
func (j journal) head(ctx context.Context) (*entry, error) {
	for missing := int64(-1); ; {
		head, err := j.state(ctx)
		if err != nil || head.number == 0 || head.Version > 0 {
			return head, err
		}
		// The mark is made before the entry is emptied, so only a later listing is sure to show it.
		newest, _, err := j.list(ctx)
		if err != nil {
			return nil, err
		}
		if newest.number != head.number {
			continue
		}
		// Losing the copy costs the chance to undo, and no row.
		if newest.parkedBy == "" || newest.number == missing {
			return head, nil
		}
		data, err := store.ReadAll(ctx, j.store, j.locate(parkedPath(newest.parkedBy)))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			missing = newest.number // A newer entry may have replaced it.
			continue
		}
		if err != nil {
			return nil, err
		}
		head, err = j.parse(newest.number, data)
		if err == nil {
			head.parked = true
		}
		return head, err
	}
}

func (j journal) parse(number int64, data []byte) (*entry, error) {
	if len(data) == 0 {
		return &entry{number: number, Phase: idle}, nil
	}
	e := &entry{number: number}
	err := json.Unmarshal(data, e)
	if e.Version > journalVersion {
		return nil, failure.Refusef("%s has journal version %d, and this desilt knows only %d; upgrade it",
			j.path(number), e.Version, journalVersion)
	}
	if err != nil || !e.valid() {
		return nil, failure.Refusef("%s is damaged, so an unfinished swap cannot be ruled out; restore it, "+
			"or check the folder for doubled rows and delete %s", j.path(number), store.Join(j.root, table.OwnFolder))
	}
	if e.Version == 1 {
		e.Busy = e.Time
	}
	return e, nil
}

// advance offers next as the entry after from, and returns the head, whoever wrote it.
func (j journal) advance(ctx context.Context, from *entry, next entry) (*entry, error) {
	next.number = from.number + 1
	next.Version = journalVersion
	next.Time = time.Now()
	next.Author = rand.Text()
	next.mine = true
	err := j.store.CreateIfAbsent(ctx, j.path(next.number), func(w io.Writer) error {
		if next.blank() {
			return nil
		}
		return json.NewEncoder(w).Encode(next)
	})
	if errors.Is(err, fs.ErrExist) {
		head, err := j.head(ctx)
		if err == nil {
			head.mine = head.Author == next.Author // A request that was sent twice meets its own result.
		}
		return head, err
	}
	if err != nil {
		return nil, err
	}
	newest, superseded, err := j.list(ctx)
	if err != nil {
		return nil, err
	}
	j.store.Delete(ctx, superseded) // The next entry tries again.
	if newest.number != next.number {
		return j.head(ctx)
	}
	_ = j.park(ctx, &next) // The entry counts either way, and the next run tries again.
	return &next, nil
}

// tidy does what the author of the head may have died before doing.
func (j journal) tidy(ctx context.Context, head *entry) {
	if head.number == 0 {
		return
	}
	if _, superseded, err := j.list(ctx); err == nil {
		j.store.Delete(ctx, superseded)
	}
	_ = j.park(ctx, head) // As in advance.
}

// park empties an idle entry, unless the folder holds files that are set aside anyway.
func (j journal) park(ctx context.Context, e *entry) error {
	keptInside := slices.ContainsFunc(e.Kept, func(k kept) bool { return inside(asideDir, k.Record) })
	if e.Phase != idle || e.blank() || e.parked || e.Author == "" || keptInside {
		return nil
	}
	if err := j.prepareSibling(ctx); err != nil {
		return err
	}
	err := store.Write(ctx, j.store, j.locate(parkedPath(e.Author)), func(w io.Writer) error {
		return json.NewEncoder(w).Encode(e)
	})
	if err != nil {
		return err
	}
	if err := store.WriteAll(ctx, j.store, j.numbered(e.number, parkedInfix+e.Author), nil); err != nil {
		return err
	}
	return store.WriteAll(ctx, j.store, j.path(e.number), nil)
}
