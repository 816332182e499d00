package auto

import (
	"context"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/diagnose/survey"
)

// measurePeriods is the least time between measurements of a table, as a multiple of the time between cycles.
const measurePeriods = 5

// measurement is a table's health at one time.
type measurement struct {
	findings survey.Findings
	err      error
	time     time.Time
	// filesRemoved is how many files the service had compacted by then.
	filesRemoved int64
}

// measure takes the health of the tables for which that is due.
func (c *cycle) measure(ctx context.Context) {
	if c.Survey == nil {
		return
	}
	options := *c.Survey
	options.Now = c.Now()
	c.forEachTable(ctx, func(w *watchedTable) {
		if w.table == nil || w.state(Watch).err != nil || !c.measureDue(w, options.Now) {
			return
		}
		w.health = measurement{time: options.Now, filesRemoved: w.work.FilesRemoved}
		w.needsReopen = true
		w.health.err = failure.Catch(func() (err error) {
			w.health.findings, err = survey.Table(ctx, w.table, options)
			return err
		})
		c.beat()
	})
}

// measureDue is seldom true, because measuring reads the whole list of files.
// Only a table that the service itself has compacted is measured again at once.
func (c *cycle) measureDue(w *watchedTable, now time.Time) bool {
	last := &w.health
	switch {
	case last.time.IsZero() || last.filesRemoved != w.work.FilesRemoved:
		return true
	case w.isFolder():
		return c.searched && last.time.Before(c.remaining.started)
	case now.Sub(last.time) < measurePeriods*c.every:
		return false
	}
	return last.err != nil || last.findings.Version != w.info.Version
}
