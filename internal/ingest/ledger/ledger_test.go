package ledger

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

var update = flag.Bool("update", false, "rewrite the golden ledger")

// fixture is a table that has nothing but a marker, on a store that counts what is read.
type fixture struct {
	store.Store
	t        *testing.T
	info     table.Info
	sequence int64
	read     atomic.Int64
}

func newFixture(t *testing.T) *fixture {
	return &fixture{Store: local.New(), t: t, info: table.Info{Location: filepath.ToSlash(t.TempDir()), ID: "table-1"}}
}

func (f *fixture) Progress(context.Context, string) (table.Marker, error) {
	return table.Marker{Sequence: f.sequence, TableID: f.info.ID}, nil
}

func (f *fixture) ReadAt(ctx context.Context, path string, p []byte, offset int64) error {
	f.read.Add(int64(len(p)))
	return f.Store.ReadAt(ctx, path, p, offset)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (f *fixture) open() (*Ledger, error) { return Open(f.t.Context(), f, f, &f.info) }

func (f *fixture) draft(entries ...Entry) *Draft {
	return must(must(f.open()).Write(f.t.Context(), entries))
}

func (f *fixture) commit(entries ...Entry) {
	draft := f.draft(entries...)
	f.sequence = draft.Marker.Sequence
	draft.Prune(f.t.Context())
}

func (f *fixture) lookup(entries []Entry) ([]Entry, error) {
	l, err := f.open()
	if err != nil {
		return nil, err
	}
	var keys []Key
	for _, e := range entries {
		keys = append(keys, e.Key)
	}
	return l.Lookup(f.t.Context(), keys)
}

func (f *fixture) expect(entries []Entry) {
	f.t.Helper()
	if found, err := f.lookup(entries); err != nil || !slices.Equal(found, entries) {
		f.t.Fatalf("the ledger lacks some of %d entries: %v", len(entries), err)
	}
}

func (f *fixture) objects() []string {
	return must(filepath.Glob(f.info.Location + "/_desilt/ingest/*"))
}

func entries(from, to int) (all []Entry) {
	for i := int64(from); i < int64(to); i++ {
		all = append(all, Entry{
			KeyOf(fmt.Sprintf("s3://landing/%d.json", i)), i + 1, 1e18 + i, uint64(i) * 0x0101010101, i, 7, 8, 9, 10, 11,
		})
	}
	return all
}

// Tables in use hold this format, and keys made this way: the golden files must never change.
func TestGoldenFormat(t *testing.T) {
	f := newFixture(t)
	f.commit(entries(0, 130)...)
	f.commit(entries(130, 132)...)
	for _, object := range f.objects() {
		golden := "testdata/v3/_desilt/ingest/" + filepath.Base(object)
		if *update {
			must(0, os.MkdirAll(filepath.Dir(golden), 0o777))
			must(0, os.WriteFile(golden, must(os.ReadFile(object)), 0o666))
		}
		if !bytes.Equal(must(os.ReadFile(object)), must(os.ReadFile(golden))) {
			t.Errorf("%s is written differently now", golden)
		}
	}
	f.info.Location = filepath.ToSlash(must(filepath.Abs("testdata/v3")))
	f.expect(entries(0, 132))
}

func TestOlderVersionsOpenAndAreBuiltOn(t *testing.T) {
	t.Run("1", func(t *testing.T) { buildOn(t, "testdata/_desilt", UnknownSource) })
	t.Run("2", func(t *testing.T) { buildOn(t, "testdata/v2/_desilt", 7) })
}

func buildOn(t *testing.T, golden string, source uint64) {
	f := newFixture(t)
	must(0, os.CopyFS(f.info.Location+"/_desilt", os.DirFS(golden)))
	f.sequence = 2
	all := entries(0, 400)
	for i, e := range all[:132] {
		all[i] = Entry{Key: e.Key, Size: e.Size, Modified: e.Modified, Hash: e.Hash, Taken: e.Taken, Source: source}
	}
	f.expect(all[:132])
	f.commit(all[132])
	f.expect(all[:133])
	if found := must(must(f.open()).ModifiedIn(t.Context(), []int64{1e9})); len(found) != 133 {
		t.Errorf("%d entries were found by their time", len(found))
	}
	f.commit(all[133:]...)
	f.expect(all)
}

func TestASearchByTimeSeesOnlyCurrentEntriesAndReadsNothingForNewFiles(t *testing.T) {
	f := newFixture(t)
	all := entries(0, 300)
	f.commit(all...)
	f.commit(Entry{Key: all[0].Key})
	l := must(f.open())
	if found := must(l.ModifiedIn(t.Context(), []int64{1e9})); len(found) != 299 || slices.Contains(found, all[0]) {
		t.Errorf("%d entries were found", len(found))
	}
	f.read.Store(0)
	if found := must(l.ModifiedIn(t.Context(), []int64{1e9 + 1})); len(found) > 0 || f.read.Load() > 0 {
		t.Errorf("%d entries were found in %d bytes", len(found), f.read.Load())
	}
}

func TestAgreesWithAMapAmidCrashes(t *testing.T) {
	f := newFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	model := map[int]Entry{}
	all := entries(0, 5000)
	abandoned := 0
	for round := range 60 {
		batch := map[int]Entry{}
		for range 1 + random.IntN(1<<random.IntN(10)) {
			i := random.IntN(len(all))
			batch[i] = Entry{Key: all[i].Key, Size: int64(round + 1)}
		}
		var changes []Entry
		for _, e := range batch {
			changes = append(changes, e)
		}
		if random.IntN(4) == 0 {
			f.draft(changes...)
			abandoned++
		} else {
			f.commit(changes...)
			for i, e := range batch {
				model[i] = e
			}
			if n := len(f.objects()); n > bits.Len(uint(len(model)))+1+abandoned {
				t.Fatalf("round %d: %d objects for %d files", round, n, len(model))
			}
			abandoned = 0
		}
		for i, e := range must(f.lookup(all)) {
			if e != model[i] {
				t.Fatalf("round %d: file %d is %v, not %v", round, i, e, model[i])
			}
		}
	}
}

func TestASmallRunReadsLittleOfALargeLedger(t *testing.T) {
	f := newFixture(t)
	f.commit(entries(0, 90_000)...)
	f.commit(entries(80_000, 160_000)...)
	f.expect(entries(0, 160_000))
	f.read.Store(0)
	f.expect(entries(0, 5))
	f.commit(entries(160_000, 160_005)...)
	if read, whole := f.read.Load(), int64(160_000*entrySize); read > whole/100 {
		t.Fatalf("read %d of %d bytes", read, whole)
	}
}

func TestRivalDraftsGetTheirOwnNumbers(t *testing.T) {
	f := newFixture(t)
	a := must(f.open())
	b := must(f.open())
	loser := must(a.Write(t.Context(), entries(0, 1)))
	winner := must(b.Write(t.Context(), entries(1, 2)))
	f.sequence = winner.Marker.Sequence
	loser.Discard(t.Context())
	if found := must(f.lookup(entries(0, 2))); found[0] != (Entry{}) || found[1] != entries(1, 2)[0] {
		t.Fatalf("found %v", found)
	}
}

func TestAReplacedObjectIsAConflictAndALostOneARefusal(t *testing.T) {
	f := newFixture(t)
	f.commit(entries(0, 1)...)
	stale := must(f.open())
	f.commit(entries(1, 2)...)
	f.commit(entries(2, 3)...)
	if _, err := stale.Lookup(t.Context(), []Key{{}}); !errors.Is(err, failure.ErrConflict) {
		t.Fatalf("got %v", err)
	}
	must(0, os.Remove(f.objects()[1]))
	if _, err := f.open(); !errors.Is(err, failure.ErrRefused) {
		t.Fatalf("got %v", err)
	}
}

func TestALostMarkerIsRefusedButANewTableStartsAfresh(t *testing.T) {
	f := newFixture(t)
	f.commit(entries(0, 1)...)
	f.commit(entries(1, 2)...)
	f.sequence = 0
	if _, err := f.open(); !errors.Is(err, failure.ErrRefused) {
		t.Fatalf("got %v", err)
	}
	f.info.ID = "table-2"
	f.commit(entries(2, 3)...)
	f.commit(entries(3, 4)...)
	if found := must(f.lookup(entries(0, 1))); found[0] != (Entry{}) || len(f.objects()) != 2 {
		t.Fatalf("found %v in %v", found, f.objects())
	}
}

func TestAnOverwrittenCommitLeavesTheLedgerBeforeItAndARivalsDraft(t *testing.T) {
	f := newFixture(t)
	for n := 1; n < 40; n += 2 {
		f.commit(entries(n-1, n)...)
		before := f.sequence
		rival := f.draft(entries(n, n+1)...)
		f.commit(entries(1000, 1000+n)...)
		f.sequence = before
		f.expect(entries(0, n))
		f.sequence = rival.Marker.Sequence
		f.expect(entries(0, n+1))
		if found := must(f.lookup(entries(1000, 1001))); found[0] != (Entry{}) {
			t.Fatalf("the overwritten commit left %v", found)
		}
	}
}

func TestEveryDamagedByteIsNoticed(t *testing.T) {
	f := newFixture(t)
	f.commit(entries(0, 2)...)
	object := f.objects()[0]
	sound := must(os.ReadFile(object))
	for i := range sound {
		flipped := bytes.Clone(sound)
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, sound[:i]} {
			must(0, os.WriteFile(object, damaged, 0o666))
			if _, err := f.lookup(entries(0, 2)); !errors.Is(err, failure.ErrRefused) {
				t.Fatalf("byte %d: got %v", i, err)
			}
		}
	}
}

func TestANewerFormatIsNamed(t *testing.T) {
	if _, err := decodeTrailer(must((&trailer{Version: formatVersion + 1}).appendTo(nil))); err == nil ||
		!strings.Contains(err.Error(), "newer desilt") {
		t.Fatalf("got %v", err)
	}
}
