package folder

import (
	"context"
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

	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// journalVersion changes when an older program could misread an entry.
const journalVersion = 1

// journal is a folder of numbered entries, of which only the highest counts. An
// entry is created only if its number is free, so all runs agree on each step
// without a lock. The highest is never deleted, so a run that stalled and
// re-creates a lower one changes nothing.
type journal struct {
	store store.Store
	root  string
}

type phase string

const (
	idle phase = "idle"
	// In publishing, outputs appear beside their inputs. Any run may abandon it.
	publishing phase = "publishing"
	// In deleting, each swap is decided, and any run may remove the side that lost.
	deleting phase = "deleting"
)

type entry struct {
	number  int64
	Version int       `json:"version"`
	Phase   phase     `json:"phase"`
	Time    time.Time `json:"time"`
	// ID names one call to Replace.
	ID    string `json:"id,omitempty"`
	Swaps []swap `json:"swaps,omitempty"`
	// Abandoned holds the latest IDs that another run undid, so that their owners can tell.
	Abandoned []string `json:"abandoned,omitempty"`
}

// swap is one rewrite. Its paths are relative, so that a folder can be moved.
type swap struct {
	Dir     string   `json:"dir"`
	Inputs  []input  `json:"inputs"`
	Outputs []output `json:"outputs"`
	// Undo, if set, is why the inputs stay and the outputs go.
	Undo string `json:"undo,omitempty"`
}

type input struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
}

type output struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	Staged string `json:"staged"`
}

// valid keeps a damaged journal or plan from reaching outside the folder.
func (w *swap) valid() bool {
	isName := func(name string) bool { return fs.ValidPath(name) && name != "." && path.Base(name) == name }
	return fs.ValidPath(w.Dir) &&
		!slices.ContainsFunc(w.Inputs, func(in input) bool { return !isName(in.Name) }) &&
		!slices.ContainsFunc(w.Outputs, func(out output) bool {
			return !isName(out.Name) || !fs.ValidPath(out.Staged) || !strings.HasPrefix(out.Staged, stageDir+"/")
		})
}

// doomed returns the files that recovery would delete.
func (e *entry) doomed() map[string]bool {
	files := map[string]bool{}
	for _, w := range e.Swaps {
		if e.Phase == deleting && w.Undo == "" {
			for _, in := range w.Inputs {
				files[path.Join(w.Dir, in.Name)] = true
			}
			continue
		}
		for _, out := range w.Outputs {
			files[path.Join(w.Dir, out.Name)] = true
		}
	}
	return files
}

func (j journal) path(number int64) string {
	return store.Join(j.root, journalDir, fmt.Sprintf("%020d.json", number))
}

// numbers returns those of the entries, in order.
func (j journal) numbers(ctx context.Context) (numbers []int64, err error) {
	err = j.store.List(ctx, store.Join(j.root, journalDir), store.ListOptions{NamesOnly: true}, func(file store.Entry) error {
		if number, err := strconv.ParseInt(strings.TrimSuffix(path.Base(file.Path), ".json"), 10, 64); err == nil && file.Path == j.path(number) {
			numbers = append(numbers, number)
		}
		return nil
	})
	slices.Sort(numbers)
	return numbers, err
}

// head returns the highest entry, or an idle one numbered 0.
func (j journal) head(ctx context.Context) (*entry, error) {
	for missing := int64(-1); ; {
		numbers, err := j.numbers(ctx)
		if err != nil || len(numbers) == 0 {
			return &entry{Phase: idle}, err
		}
		number := slices.Max(numbers)
		data, err := store.ReadAll(ctx, j.store, j.path(number))
		if errors.Is(err, fs.ErrNotExist) && number != missing {
			missing = number // A newer entry has replaced it.
			continue
		} else if err != nil {
			return nil, err
		}
		return j.parse(number, data)
	}
}

func (j journal) parse(number int64, data []byte) (*entry, error) {
	e := &entry{number: number}
	err := json.Unmarshal(data, e)
	if e.Version > journalVersion {
		return nil, failure.Refusef("%s has journal version %d, and this desilt knows only %d; upgrade it", j.path(number), e.Version, journalVersion)
	}
	if err != nil || e.Version < 1 || !slices.Contains([]phase{idle, publishing, deleting}, e.Phase) ||
		slices.ContainsFunc(e.Swaps, func(w swap) bool { return !w.valid() }) {
		return nil, failure.Refusef("%s is damaged, so an unfinished swap cannot be ruled out; restore it, or check the folder for doubled rows and delete %s",
			j.path(number), store.Join(j.root, table.OwnFolder))
	}
	return e, nil
}

// advance offers next as the entry after from, and returns the head, whoever wrote it.
func (j journal) advance(ctx context.Context, from *entry, next entry) (*entry, error) {
	const abandonedKept = 100
	next.number, next.Version, next.Time = from.number+1, journalVersion, time.Now()
	next.Abandoned = slices.Concat(next.Abandoned, from.Abandoned[:min(len(from.Abandoned), abandonedKept)])
	err := j.store.CreateIfAbsent(ctx, j.path(next.number), func(w io.Writer) error { return json.NewEncoder(w).Encode(next) })
	if errors.Is(err, fs.ErrExist) {
		return j.head(ctx)
	} else if err != nil {
		return nil, err
	}
	numbers, err := j.numbers(ctx)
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
	j.store.Delete(ctx, superseded) // The next entry tries again.
	return &next, nil
}
