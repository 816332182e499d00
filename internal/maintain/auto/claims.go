package auto

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/sweep"
)

const (
	// claimsReuse is how many times as long as they took to read the claims serve, up to longestReuse.
	// A small lake is so read afresh in each cycle that deletes, and a large one is not read all the time.
	claimsReuse  = 10
	longestReuse = time.Hour
)

// lakeClaims is the last reading of what all the tables under the roots need.
type lakeClaims struct {
	mu     sync.Mutex
	claims *sweep.Claims
	err    error
	stale  time.Time
}

// forgetStale is called between cycles only, so that one cycle never reads the lake twice.
func (l *lakeClaims) forgetStale(now time.Time) {
	if !now.Before(l.stale) {
		l.claims = nil
		l.err = nil
	}
}

// claims reads the lake only when something is about to be deleted.
func (c *cycle) claims(ctx context.Context) (*sweep.Claims, error) {
	l := &c.lake
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.claims == nil && l.err == nil {
		started := c.Now()
		l.claims, l.err = c.Claims(ctx, c.beat)
		c.claimsTime = c.Now().Sub(started)
		l.stale = c.Now().Add(min(claimsReuse*c.claimsTime, longestReuse))
	}
	return l.claims, l.err
}

// holder is how the lake's claims know the table.
func (w *watchedTable) holder() string { return sweep.Holder(w.info.Format, w.name) }

// unclaimed drops the jobs of a plain folder that would take away a file that another table or a link needs.
func (c *cycle) unclaimed(ctx context.Context, w *watchedTable, jobs []job) ([]job, error) {
	if len(jobs) == 0 {
		return nil, nil
	}
	claims, err := c.claims(ctx)
	if err != nil {
		return nil, blind(w, err)
	}
	objection := claims.Objections(w.holder())
	var path, reason string
	jobs = slices.DeleteFunc(jobs, func(j job) bool {
		i := slices.IndexFunc(j.Inputs, func(f table.File) bool { return objection(f.Path) != "" })
		if i >= 0 {
			path = j.Inputs[i].Path
			reason = objection(path)
		}
		return i >= 0
	})
	if len(jobs) == 0 {
		return nil, failure.Refusef("%s cannot be replaced, because %s", path, reason)
	}
	if reason != "" {
		jobs[0].plan.Notes = append(jobs[0].plan.Notes, "left "+path+" and the files beside it, because "+reason)
	}
	return jobs, nil
}

// blind is the refusal to delete while some table's needs are unknown. The cause's own class is not this table's.
func blind(w *watchedTable, cause error) error {
	return failure.Refusef("no file of %s is deleted while another table under the roots may need it: %s; "+
		"repair or remove that, or name roots that leave it out", w.name, cause.Error())
}
