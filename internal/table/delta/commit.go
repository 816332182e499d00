package delta

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/table"
)

const (
	maxRaces = 200
	// maxSends is how often one version is sent while the store gives no clear answer.
	maxSends        = 3
	readBackTimeout = time.Minute
)

// commit publishes what prepare drafts on the newest snapshot, and drafts again
// after each lost race. It returns the new version, or -1 if prepare drafts nothing.
func (t *Table) commit(ctx context.Context, latest func(context.Context) (*snapshot, error), prepare func(*snapshot) (*draft, error)) (int64, error) {
	for race := range maxRaces {
		s, err := latest(ctx)
		if err != nil {
			return -1, err
		}
		d, err := prepare(s)
		if d == nil || err != nil {
			return -1, err
		}
		if err := s.stamp(ctx, d); err != nil {
			return -1, err
		}
		if won, err := t.publish(ctx, s.version+1, d); err != nil {
			return -1, err
		} else if won {
			return s.version + 1, nil
		}
		// Jitter keeps two writers from losing in step.
		time.Sleep(rand.N(time.Duration(min(race, 50)+1) * time.Millisecond))
	}
	return -1, failure.Conflictf("other writers of %s committed first %d times in a row; run the command again", t.location, maxRaces)
}

// vanished finds the groups of new files that have lost one, as a vacuum with a short retention can cause.
func (t *Table) vanished(ctx context.Context, groups [][]table.NewFile) (map[int]string, error) {
	var mu sync.Mutex
	reasons := map[int]string{}
	checks, ctx := errgroup.WithContext(ctx)
	checks.SetLimit(t.store.Concurrency())
	for i, files := range groups {
		for _, file := range files {
			checks.Go(func() error {
				_, err := t.store.Stat(ctx, file.Path)
				if !errors.Is(err, fs.ErrNotExist) {
					return err
				}
				mu.Lock()
				defer mu.Unlock()
				reasons[i] = fmt.Sprintf("the new file %s was deleted before its commit, perhaps by a vacuum", file.Path)
				return nil
			})
		}
	}
	return reasons, checks.Wait()
}

// publish tries to create a version, and reports whether that version is ours.
func (t *Table) publish(ctx context.Context, version int64, d *draft) (won bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	// Once sent, a commit must be resolved, even after Ctrl-C.
	resolving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(readBackTimeout, stop) })()
	for send := range maxSends {
		err = t.store.CreateIfAbsent(resolving, t.commitPath(version), d.write)
		// A store that refuses has sent nothing.
		if err == nil || send == 0 && errors.Is(err, failure.ErrRefused) {
			return err == nil, err
		}
		// Even "it exists" may be the answer to a resend of our own request.
		if line, readErr := t.firstLine(resolving, version); readErr == nil {
			return bytes.Contains(line, []byte(d.info.TxnID)), nil
		} else if !errors.Is(readErr, fs.ErrNotExist) {
			err = fmt.Errorf("%w, and then %w", err, readErr)
		}
	}
	return false, fmt.Errorf("writing %s failed (%w): %w; the table is readable either way, so run the command again",
		t.commitPath(version), err, table.ErrOutcomeUnknown)
}

// firstLine returns the start of a commit, where writers put commitInfo.
func (t *Table) firstLine(ctx context.Context, version int64) ([]byte, error) {
	source, err := t.store.Open(ctx, t.commitPath(version))
	if err == nil {
		defer source.Close()
		var line []byte
		line, err = bufio.NewReader(io.LimitReader(source, maxLineSize)).ReadBytes('\n')
		if err == nil || errors.Is(err, io.EOF) && len(line) > 0 {
			return line, nil
		}
	}
	return nil, fmt.Errorf("reading the log file %s: %w", t.commitPath(version), err)
}
