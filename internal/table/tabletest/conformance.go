// Package tabletest holds the rules of committing that every table format must follow.
package tabletest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

// Format is a table format under test, on a local disk.
type Format struct {
	// Create returns the location of a new table that has at least two data files, all in one partition.
	Create func(t *testing.T) string
	Open   func(s store.Store, location string) table.Table
	// Commits reports whether creating this path, or moving a file to it, is what shows a change to readers.
	Commits func(path string) bool
	// Suffix ends the name of a new data file until it is committed.
	Suffix string
	// OldFile returns where a file lies once a compaction has replaced it. If nil, it stays where it was.
	OldFile func(path string) string
	// Writers names the kinds of commit that the format has, from the keys of writers.
	Writers []string
}

// rule is something that a commit must get right.
type rule struct {
	check func(*trial)
	// writers names the kinds of commit that it is about, if not all.
	writers   []string
	needsLog  bool
	manyFiles bool
}

var withDataFiles = []string{"compact", "append", "undo"}

var rules = map[string]rule{
	"an ordinary commit lands":              {check: ordinary},
	"a missing output is not committed":     {check: missingOutput, writers: withDataFiles},
	"a shortened output is not committed":   {check: shortenedOutput, writers: withDataFiles},
	"a commit that is only said to land":    {check: onlySaidToLand},
	"a commit that is overwritten at once":  {check: overwritten, needsLog: true},
	"a commit whose reply is lost":          {check: replyLost},
	"a commit that cannot be read back yet": {check: unreadable},
	"a slow check of its files":             {check: slowCheck, writers: withDataFiles, needsLog: true, manyFiles: true},
}

// Conform checks each of the format's kinds of commit against each rule that is about it.
func Conform(t *testing.T, format Format) {
	_, logged := format.Open(local.New(), format.Create(t)).(table.Logged)
	for _, writer := range format.Writers {
		for name, rule := range rules {
			if rule.needsLog && !logged || rule.writers != nil && !slices.Contains(rule.writers, writer) {
				continue
			}
			t.Run(writer+"/"+name, func(t *testing.T) {
				t.Parallel()
				r := &trial{T: t, Format: format, location: format.Create(t), logged: logged, manyFiles: rule.manyFiles}
				r.fault = new(storetest.Fault)
				r.store = &interceptor{Store: local.New(), commits: format.Commits}
				r.table = format.Open(r.fault.Wrap(r.store), r.location)
				r.write = writers[writer](r)
				rule.check(r)
			})
		}
	}
}

// trial is one write to one table.
type trial struct {
	*testing.T
	Format
	location string
	logged   bool
	// manyFiles gives the write some dozens of data files.
	manyFiles bool
	store     *interceptor
	fault     *storetest.Fault
	table     table.Table
	write     write
}

// interceptor lets a rule decide what becomes of each commit.
type interceptor struct {
	store.Store
	commits func(path string) bool
	around  func(send func() error) error
	// blind fails reads.
	blind atomic.Bool
}

func (s *interceptor) intercept(path string, send func() error) error {
	if s.around == nil || !s.commits(path) {
		return send()
	}
	return s.around(send)
}

func (s *interceptor) CreateIfAbsent(ctx context.Context, path string, write func(io.Writer) error) error {
	return s.intercept(path, func() error { return s.Store.CreateIfAbsent(ctx, path, write) })
}

func (s *interceptor) Move(ctx context.Context, from, to string) error {
	return s.intercept(to, func() error { return s.Store.Move(ctx, from, to) })
}

func (s *interceptor) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	if s.blind.Load() {
		return nil, storetest.ErrInjected
	}
	return s.Store.Open(ctx, path)
}

func (s *interceptor) List(ctx context.Context, dir string, o store.ListOptions, visit func(store.Entry) error) error {
	if s.blind.Load() {
		return storetest.ErrInjected
	}
	return s.Store.List(ctx, dir, o, visit)
}

func (r *trial) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// fresh opens the table as another process would.
func (r *trial) fresh() table.Table { return r.Open(local.New(), r.location) }

func (r *trial) expectLanded() {
	r.Helper()
	r.check(r.write.commit())
	if !r.write.landed() {
		r.Fatal("success was reported, but the table does not hold the commit")
	}
}

// expectNotLanded returns the commit's error.
func (r *trial) expectNotLanded() error {
	r.Helper()
	before := r.paths()
	err := r.write.commit()
	if err == nil {
		r.Fatal("success was reported")
	}
	if after := r.paths(); r.write.landed() || !slices.Equal(after, before) {
		r.Fatalf("the table went from %q to %q", before, after)
	}
	return err
}

func ordinary(r *trial) {
	if r.write.landed() {
		r.Fatal("the table holds the commit before it is made")
	}
	r.expectLanded()
}

func missingOutput(r *trial) { brokenOutput(r, os.Remove) }

func shortenedOutput(r *trial) {
	brokenOutput(r, func(path string) error { return os.Truncate(path, 1) })
}

func brokenOutput(r *trial, damage func(path string) error) {
	r.check(damage(r.write.output))
	err := r.expectNotLanded()
	if errors.Is(err, table.ErrOutcomeUnknown) {
		r.Errorf("nothing was sent, yet: %v", err)
	}
}

func onlySaidToLand(r *trial) {
	r.store.around = func(func() error) error { return nil }
	err := r.expectNotLanded()
	if r.logged && r.write.output != "" && !errors.Is(err, table.ErrOutcomeUnknown) {
		r.Errorf("the commit may yet show, so its files must stay; got %v", err)
	}
	for _, call := range r.fault.Calls() {
		if call.Changes() && strings.Contains(call.Path, ".checkpoint.") {
			r.Errorf("%s was written", call.Path)
		}
	}
}

func overwritten(r *trial) {
	rival := r.fresh().(table.Logged)
	const property = "delta.autoOptimize.optimizeWrite"
	r.store.around = func(func() error) error {
		r.store.around = nil
		_, err := rival.SetProperties(r.Context(), map[string]string{property: "true"})
		return err
	}
	// The write goes in after the other, unless the format holds the two to be in conflict.
	err := r.write.commit()
	if (err == nil) != r.write.landed() || err != nil && !errors.Is(err, errLost) {
		r.Errorf("the table contradicts the answer, %v", err)
	}
	if r.snapshot(r.fresh()).Info().Properties[property] != "true" {
		r.Error("the other writer's commit is gone")
	}
}

func replyLost(r *trial) {
	r.store.around = func(send func() error) error { return errors.Join(send(), storetest.ErrInjected) }
	if r.logged {
		r.expectLanded()
		return
	}
	// A folder may take its swap back instead, or leave it for the next run to finish.
	err := r.write.commit()
	if errors.Is(err, table.ErrOutcomeUnknown) {
		r.store.around = nil
		err = r.write.commit()
	}
	if (err == nil) != r.write.landed() {
		r.Errorf("the table contradicts the answer, %v", err)
	}
}

func unreadable(r *trial) {
	r.store.around = func(send func() error) error {
		r.store.blind.Store(true)
		return send()
	}
	err := r.write.commit()
	if err == nil || r.logged && !errors.Is(err, table.ErrOutcomeUnknown) {
		r.Fatalf("got %v, want an unknown outcome", err)
	}
	if r.logged && !r.write.landed() {
		r.Error("the commit was harmed while in doubt")
	}
}

// slowCheck has a rival append whenever the files are being checked, as a stream does during a check of thousands.
func slowCheck(r *trial) {
	var races atomic.Int64
	r.fault.Before = func(call storetest.Call) {
		if call.Op != "Stat" || !strings.Contains(call.Path, firstExtra) {
			return
		}
		name := fmt.Sprint("rival-", races.Add(1))
		pending, files := r.beginAppend(r.fresh(), name)
		if err := whole(pending.Commit(r.Context(), files, table.Marker{Writer: name, Sequence: 1})); err != nil {
			r.Error(err)
		}
		time.Sleep(300 * time.Millisecond)
	}
	r.check(r.write.commit())
	isOurs := func(path string) bool { return strings.Contains(path, firstExtra) }
	if races.Load() == 0 || !slices.ContainsFunc(r.paths(), isOurs) {
		r.Errorf("after %d races the table holds %q", races.Load(), r.paths())
	}
}
