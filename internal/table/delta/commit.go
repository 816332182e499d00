package delta

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/table"
)

const (
	maxRaces = 200
	// maxSends is how often one version is sent while the store gives no clear answer.
	maxSends = 3
)

// commit publishes what prepare drafts on the newest snapshot, and drafts again
// after each lost race. It returns the new version, or -1 if prepare drafts nothing.
func (t *Table) commit(
	ctx context.Context, latest func(context.Context) (*snapshot, error), prepare func(*snapshot) (*draft, error),
) (int64, error) {
	backoff := retry.NewBackoff(time.Millisecond/2, 25*time.Millisecond)
	for range maxRaces {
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
		won, err := t.publish(ctx, s, d)
		if err != nil {
			return -1, err
		}
		if won {
			return s.version + 1, nil
		}
		backoff.Pause(ctx)
	}
	return -1, failure.Conflictf("other writers of %s committed first %d times in a row; run the command again",
		t.location, maxRaces)
}

// publish tries to create the version after s, and reports whether that version, read back, is ours.
// The store's answer does not settle that: "it exists" may answer a resend of our own request, and after
// "created" a writer that checks and then renames may have put its file in the place of ours.
func (t *Table) publish(ctx context.Context, s *snapshot, d *draft) (won bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	// Once sent, a commit must be resolved, even after Ctrl-C.
	resolving, release := interrupt.WithGrace(ctx)
	defer release()
	path := t.commitPath(s.version + 1)
	for send := range maxSends {
		sendErr := t.store.CreateIfAbsent(resolving, path, d.write)
		// A store that refuses has sent nothing.
		if send == 0 && errors.Is(sendErr, failure.ErrRefused) {
			return false, sendErr
		}
		won, err = table.ReadBack(resolving, func(ctx context.Context) (bool, error) { return s.followedBy(ctx, d) })
		if err == nil {
			return won, nil
		}
		if sendErr == nil {
			break
		}
		err = fmt.Errorf("%w, and then %w", sendErr, err)
	}
	return false, table.Unconfirmed("writing "+path, err)
}

// followedBy reports whether the next version in the log is the draft.
func (s *snapshot) followedBy(ctx context.Context, d *draft) (bool, error) {
	line, err := s.table.firstLine(ctx, s.version+1)
	if err != nil || !bytes.Contains(line, []byte(d.info.TxnID)) {
		return false, err
	}
	if s.version < 0 {
		return true, nil
	}
	// A version's name is free again once the log is cleaned up past it, but no reader looks there.
	if _, err := s.table.store.Stat(ctx, s.last.path); err != nil {
		return false, fmt.Errorf("looking for the version that it follows: %w", err)
	}
	return true, nil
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
