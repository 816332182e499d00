package auto

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/maintain/compact"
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

// dropClaimedTasks drops the tasks of a plain folder that would take away a file that another table or a link needs.
// It refuses if no task is left.
func (c *cycle) dropClaimedTasks(ctx context.Context, w *watchedTable, p *compact.Plan) error {
	claims, err := c.claims(ctx)
	if err != nil {
		return blind(w, err)
	}
	objection := claims.Objections(w.holder())
	var kept []plan.Task
	var path, reason string
	for _, task := range p.Tasks {
		i := slices.IndexFunc(task.Inputs, func(f table.File) bool { return objection(f.Path) != "" })
		if i < 0 {
			kept = append(kept, task)
			continue
		}
		path = task.Inputs[i].Path
		reason = objection(path)
	}
	if len(kept) == 0 {
		return failure.Refusef("%s cannot be replaced, because %s", path, reason)
	}
	p.Tasks = kept
	if reason != "" {
		p.Notes = append(p.Notes, "left "+path+" and the files beside it, because "+reason)
	}
	return nil
}

// blind is the refusal to delete while some table's needs are unknown. The cause's own class is not this table's.
func blind(w *watchedTable, cause error) error {
	return failure.Refusef("no file of %s is deleted while another table under the roots may need it: %s; "+
		"repair or remove that, or name roots that leave it out", w.name, cause.Error())
}
