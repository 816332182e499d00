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
// An idle entry with nothing to remember is an empty file, because a scan of the
// folder by Polars fails on any other file that is not Parquet.
type journal struct {
	store store.Store
	root  string
}

// undoneSuffix, after an idle entry's number, names an empty file that says that an undo wrote the entry.
const undoneSuffix = ".undone"

func (j journal) path(number int64) string {
	return store.Join(j.root, journalDir, fmt.Sprintf("%020d.json", number))
}

func (j journal) undoneMark(number int64) string {
	return strings.TrimSuffix(j.path(number), ".json") + undoneSuffix
}

// numbers returns those of the entries, in order, and those of the undone marks.
func (j journal) numbers(ctx context.Context) (entries, marks []int64, err error) {
	dir := store.Join(j.root, journalDir)
	err = j.store.List(ctx, dir, store.ListOptions{NamesOnly: true}, func(file store.Entry) error {
		stem, _, _ := strings.Cut(path.Base(file.Path), ".")
		number, _ := strconv.ParseInt(stem, 10, 64)
		switch file.Path {
		case j.path(number):
			entries = append(entries, number)
		case j.undoneMark(number):
			marks = append(marks, number)
		}
		return nil
	})
	slices.Sort(entries)
	return entries, marks, err
}

// head returns the highest entry, or an idle one numbered 0.
func (j journal) head(ctx context.Context) (*entry, error) {
	for missing := int64(-1); ; {
		numbers, _, err := j.numbers(ctx)
		if err != nil || len(numbers) == 0 {
			return &entry{Phase: idle}, err
		}
		number := slices.Max(numbers)
		data, err := store.ReadAll(ctx, j.store, j.path(number))
		if errors.Is(err, fs.ErrNotExist) && number != missing {
			missing = number // A newer entry has replaced it.
			continue
		}
		if err != nil {
			return nil, err
		}
		return j.parse(number, data)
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
		return nil, failure.Refusef(
			"%s is damaged, so an unfinished swap cannot be ruled out; restore it, or check the folder for doubled rows and delete %s",
			j.path(number), store.Join(j.root, table.OwnFolder))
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
		if next.Phase == idle && len(next.Kept) == 0 && len(next.Abandoned) == 0 {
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
	numbers, marks, err := j.numbers(ctx)
	if err != nil {
		return nil, err
	}
	if len(numbers) == 0 || slices.Max(numbers) != next.number {
		return j.head(ctx)
	}
	var superseded []string
	for _, number := range numbers[:len(numbers)-1] {
		superseded = append(superseded, j.path(number))
	}
	for _, number := range marks {
		if number < next.number {
			superseded = append(superseded, j.undoneMark(number))
		}
	}
	j.store.Delete(ctx, superseded) // The next entry tries again.
	return &next, nil
}
