// Package storetest holds the tests that every store must pass, and a store that fails on purpose.
package storetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
)

// Conform checks s against the contract of store.Store, under the empty folder root.
func Conform(t *testing.T, s store.Store, root string) {
	for name, check := range map[string]func(suite){
		"missing": suite.missing, "ranges": suite.ranges, "names": suite.names, "large": suite.large,
		"visibility": suite.visibility, "absent": suite.absent, "race": suite.race,
		"listing": suite.listing, "many": suite.many, "move": suite.move, "cancel": suite.cancel,
		"clone": suite.clone,
	} {
		t.Run(name, func(t *testing.T) { check(suite{t, s, t.Context(), store.Join(root, name)}) })
	}
}

type suite struct {
	*testing.T
	store store.Store
	ctx   context.Context
	dir   string
}

func (s suite) path(name string) string { return store.Join(s.dir, name) }

func (s suite) want(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got error %v, want %v", err, want)
	}
}

func (s suite) put(name, content string) {
	s.Helper()
	s.want(store.WriteAll(s.ctx, s.store, s.path(name), []byte(content)), nil)
}

func (s suite) createIfAbsent(name string, content []byte) error {
	return s.store.CreateIfAbsent(s.ctx, s.path(name), func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

func (s suite) holds(name, content string) {
	s.Helper()
	got, err := store.ReadAll(s.ctx, s.store, s.path(name))
	s.want(err, nil)
	if string(got) != content {
		s.Fatalf("%s holds %.40q (%d bytes), want %.40q (%d bytes)", name, got, len(got), content, len(content))
	}
}

// lists checks a listing. In want, the name of a folder ends with a slash.
func (s suite) lists(options store.ListOptions, want ...string) {
	s.Helper()
	entries, err := store.ListAll(s.ctx, s.store, s.dir, options)
	s.want(err, nil)
	var got []string
	for _, entry := range entries {
		name := strings.TrimPrefix(entry.Path, s.dir+"/")
		if entry.Dir {
			name += "/"
		}
		got = append(got, name)
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		s.Fatalf("%+v lists %d entries, want %d:\n%.500s\n%.500s",
			options, len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (s suite) removes(names ...string) {
	s.Helper()
	var paths []string
	for _, name := range names {
		paths = append(paths, s.path(name))
	}
	if remaining := s.store.Delete(s.ctx, paths); len(remaining) > 0 {
		s.Fatalf("not deleted: %.500s", fmt.Sprint(remaining))
	}
}

var deep = store.ListOptions{Recursive: true}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func (s suite) missing() {
	_, err := s.store.Stat(s.ctx, s.path("a"))
	s.want(err, fs.ErrNotExist)
	_, err = s.store.Open(s.ctx, s.path("a"))
	s.want(err, fs.ErrNotExist)
	s.want(s.store.ReadAt(s.ctx, s.path("a"), make([]byte, 1), 0), fs.ErrNotExist)
	s.want(s.store.Move(s.ctx, s.path("a"), s.path("b")), fs.ErrNotExist)
	s.lists(deep)
	s.lists(store.ListOptions{})
	s.removes("a", "b/c")
}

func (s suite) ranges() {
	s.put("a", "0123456789")
	p := make([]byte, 4)
	for offset, want := range map[int64]string{0: "0123", 3: "3456", 6: "6789"} {
		s.want(s.store.ReadAt(s.ctx, s.path("a"), p, offset), nil)
		if string(p) != want {
			s.Errorf("at %d: got %q, want %q", offset, p, want)
		}
	}
	s.want(s.store.ReadAt(s.ctx, s.path("a"), p, 7), io.ErrUnexpectedEOF)
	s.want(s.store.ReadAt(s.ctx, s.path("a"), p, 20), io.ErrUnexpectedEOF)
	s.want(s.store.ReadAt(s.ctx, s.path("a"), nil, 0), nil)
	s.put("empty", "")
	s.holds("empty", "")

	entry, err := s.store.Stat(s.ctx, s.path("a"))
	s.want(err, nil)
	listed, err := store.ListAll(s.ctx, s.store, s.dir, deep)
	s.want(err, nil)
	for _, e := range []store.Entry{entry, listed[0]} {
		if e.Path != s.path("a") || e.Size != 10 || e.Dir || time.Since(e.Modified).Abs() > time.Hour {
			s.Errorf("got %+v", e)
		}
	}
}

func (s suite) names() {
	names := []string{
		"a b",
		"a+b",
		"a%20b",
		"a%3Ab",
		"t=12:30/x",
		"k=a&b?c#d/x",
		"é/日本",
		"q='\"<>",
		"_x/.y",
		"a__0x2f__b",
	}
	// HDFS allows no colon in a name. Hive's partition folders escape it.
	if strings.HasPrefix(s.dir, "hdfs:") {
		names = slices.DeleteFunc(names, func(name string) bool { return strings.Contains(name, ":") })
	}
	for _, name := range names {
		s.put(name, name)
	}
	s.lists(deep, names...)
	for _, name := range names {
		s.holds(name, name)
		s.want(s.store.Move(s.ctx, s.path(name), s.path(name+" 2")), nil)
		s.want(s.store.Move(s.ctx, s.path(name+" 2"), s.path(name)), nil)
		s.holds(name, name)
	}
	s.removes(names...)
	s.lists(deep)
}

func (s suite) large() {
	data := noise(19<<20 + 17)
	w, err := s.store.Create(s.ctx, s.path("a"))
	s.want(err, nil)
	for rest, size := data, 100; len(rest) > 0; size *= 3 {
		n, err := w.Write(rest[:min(size, len(rest))])
		s.want(err, nil)
		rest = rest[n:]
	}
	s.want(w.Close(), nil)
	s.holds("a", string(data))
	s.want(s.createIfAbsent("a", data[1:]), fs.ErrExist)
	s.holds("a", string(data))
	s.want(s.createIfAbsent("b", data[2:]), nil)
	s.holds("b", string(data[2:]))
	s.removes("a", "b")
}

func (s suite) visibility() {
	s.put("a", "old")
	for _, size := range []int{3, 9 << 20} {
		w, err := s.store.Create(s.ctx, s.path("a"))
		s.want(err, nil)
		_, err = w.Write(noise(size))
		s.want(err, nil)
		s.holds("a", "old")
		w.Abort()
		s.holds("a", "old")
	}
	s.put("a", "new")
	s.holds("a", "new")
	s.lists(deep, "a")
}

func (s suite) absent() {
	s.want(s.createIfAbsent("log/1", []byte("first")), nil)
	s.want(s.createIfAbsent("log/1", []byte("second")), fs.ErrExist)
	s.holds("log/1", "first")
	s.want(s.store.CreateIfAbsent(s.ctx, s.path("log/2"), func(w io.Writer) error {
		_, _ = w.Write([]byte("half"))
		return ErrInjected
	}), ErrInjected)
	s.lists(deep, "log/1")
}

func (s suite) race() {
	// Some servers make each loser wait for a second or two.
	for round, start := 0, time.Now(); round < 30 && time.Since(start) < 2*time.Second; round++ {
		name := fmt.Sprint(round)
		errs := make([]error, 4)
		var racers sync.WaitGroup
		for i := range errs {
			racers.Go(func() { errs[i] = s.createIfAbsent(name, bytes.Repeat([]byte{byte(i)}, 1000)) })
		}
		racers.Wait()
		winner := slices.Index(errs, nil)
		if winner < 0 {
			s.Fatalf("nobody won: %v", errs)
		}
		for _, err := range slices.Delete(errs, winner, winner+1) {
			s.want(err, fs.ErrExist)
		}
		s.holds(name, string(bytes.Repeat([]byte{byte(winner)}, 1000)))
	}
}

func (s suite) listing() {
	for _, name := range []string{"1", "2", "3", "d/1", "d/e/1", "d.x"} {
		s.put(name, "x")
	}
	s.want(store.WriteAll(s.ctx, s.store, s.dir+"-sibling/1", nil), nil)
	s.lists(store.ListOptions{}, "1", "2", "3", "d/", "d.x")
	s.lists(store.ListOptions{NamesOnly: true, After: "2"}, "3", "d/", "d.x")
	s.lists(deep, "1", "2", "3", "d/1", "d/e/1", "d.x")
	s.lists(store.ListOptions{Recursive: true, After: "d/1"}, "d/e/1")
	visits := 0
	err := s.store.List(s.ctx, s.dir, deep, func(store.Entry) error {
		visits++
		return ErrInjected
	})
	s.want(err, ErrInjected)
	if visits != 1 {
		s.Errorf("%d visits, though the first failed", visits)
	}
}

// many crosses the page size of listings and of bulk deletes.
func (s suite) many() {
	var names []string
	for i := range 1040 {
		names = append(names, fmt.Sprintf("p=%d/%04d", max(0, i-1030), i))
	}
	err := parallel.ForEach(s.ctx, len(names), 16, func(ctx context.Context, i int) error {
		return store.WriteAll(ctx, s.store, s.path(names[i]), []byte("x"))
	})
	s.want(err, nil)
	s.lists(deep, names...)
	s.removes(names[1:]...)
	s.lists(deep, names[0])
}

func (s suite) move() {
	s.put("_stage/a", "new")
	s.put("p/b", "old")
	s.want(s.store.Move(s.ctx, s.path("_stage/a"), s.path("p/b")), nil)
	s.want(s.store.Move(s.ctx, s.path("p/b"), s.path("q/c")), nil)
	s.lists(deep, "q/c")
	s.holds("q/c", "new")
}

func (s suite) clone() {
	s.put("p/a b", "rows")
	pairs := []store.Pair{
		{From: s.path("p/a b"), To: s.path("_aside/a")},
		{From: s.path("p/missing"), To: s.path("_aside/b")},
	}
	s.want(s.store.Clone(s.ctx, pairs), nil)
	s.lists(deep, "_aside/a", "p/a b")
	s.put("p/a b", "other rows")
	s.holds("_aside/a", "rows")
}

func (s suite) cancel() {
	s.put("a", "x")
	ctx, cancel := context.WithCancel(s.ctx)
	w, err := s.store.Create(ctx, s.path("b"))
	s.want(err, nil)
	cancel()
	s.want(w.Close(), context.Canceled)
	s.want(s.store.ReadAt(ctx, s.path("a"), make([]byte, 1), 0), context.Canceled)
	s.want(s.store.List(ctx, s.dir, deep, func(store.Entry) error { return nil }), context.Canceled)
	s.want(s.store.Delete(ctx, []string{s.path("a")})[s.path("a")], context.Canceled)
	s.lists(deep, "a")
}
