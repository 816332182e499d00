package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"time"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/undo"
)

// A vacuum with less than the table's retention may delete a file as an undo puts it back, and neither takes a lock.
// So the vacuum writes a notice and then reads the log, while the undo commits and then reads the notice.
// At least one of them sees the other.

const (
	// noticeName is the file in the log's folder that holds the version at which such a vacuum chose its files.
	noticeName = "_desilt_vacuum"
	// vacuumStart is the operation that Spark and delta-rs commit before they delete.
	vacuumStart = "VACUUM START"
)

func (s *snapshot) isShort(retention time.Duration) bool {
	own, _ := s.duration(fileRetentionProperty, defaultFileRetention) // Callers have read it before.
	return retention < own
}

// announce makes the plan keep a notice while it deletes. One that is left behind only makes an undo copy its files.
func (v *vacuum) announce(plan *table.VacuumPlan) {
	notice := v.table.logPath(noticeName)
	plan.Prepare = func(ctx context.Context) error {
		if len(plan.Data) > 0 {
			err := store.WriteAll(ctx, v.table.store, notice, []byte(strconv.FormatInt(v.version, 10)))
			if err != nil {
				return fmt.Errorf("nothing was deleted, because %s could not be written: %w", notice, err)
			}
		}
		return v.confirm(ctx)
	}
	plan.Finish = func(ctx context.Context) { v.table.store.Delete(ctx, []string{notice}) }
}

// noticed reports whether a notice shows a vacuum that chose its files while the reversal's inputs were removed.
// The undo commits the version given.
func (r *reversal) noticed(ctx context.Context, undoVersion int64) (bool, error) {
	notice := r.table.logPath(noticeName)
	text, err := store.ReadAll(ctx, r.table.store, notice)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("reading %s: %w", notice, err)
	}
	chosenAt, err := strconv.ParseInt(string(text), 10, 64)
	return err != nil || r.before.version < chosenAt && chosenAt < undoVersion, nil
}

// avoidShortVacuums makes the files return as copies if such a vacuum may be running.
func (r *reversal) avoidShortVacuums(ctx context.Context, s *snapshot) error {
	if r.copied {
		return nil
	}
	noticed, err := r.noticed(ctx, s.version+1)
	if err != nil {
		return err
	}
	commits, err := s.table.commitsAfter(ctx, max(r.searched, r.before.version), s)
	if err != nil {
		return err
	}
	r.searched = s.version
	r.copied = noticed || slices.ContainsFunc(commits, s.startsShortVacuum)
	if !r.copied {
		return nil
	}
	r.adds = nil
	r.files = nil
	return r.listFiles()
}

func (s *snapshot) startsShortVacuum(c *commit) bool {
	if lookupText(c.commitInfo, "operation") != vacuumStart {
		return false
	}
	millis, err := strconv.ParseInt(lookupText(c.commitInfo, "operationParameters", "specifiedRetentionMillis"), 10, 64)
	return err == nil && s.isShort(time.Duration(millis)*time.Millisecond)
}

// checkReturned follows the undo's commit. It refuses if a file is gone, or if a vacuum may be about to delete one.
func (r *reversal) checkReturned(ctx context.Context, files *undo.Files, version int64) error {
	// A vacuum removes its notice after its files, so the notice is read first.
	noticed, err := r.noticed(ctx, version)
	if noticed && !r.copied {
		return r.refuse("a vacuum with a short retention is deleting the old files")
	}
	return cmp.Or(files.Check(ctx, r.committedFiles()), err)
}
