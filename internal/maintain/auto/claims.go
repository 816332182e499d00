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
	// A reading of the lake is reused for reuseFactor times as long as it took, up to longestReuse.
	// So a small lake is read afresh in each cycle that deletes, and a large one is not read all the time.
	reuseFactor  = 10
	longestReuse = time.Hour
)

// lakeClaims is the last reading of what all the tables under the roots need.
type lakeClaims struct {
	mu      sync.Mutex
	claims  *sweep.Claims
	err     error
	staleAt time.Time
}

// forgetStale is called between cycles only, so that one cycle never reads the lake twice.
func (l *lakeClaims) forgetStale(now time.Time) {
	if !now.Before(l.staleAt) {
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
		l.staleAt = c.Now().Add(min(reuseFactor*c.claimsTime, longestReuse))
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
		return refuseToDelete(w, err)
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

// refuseToDelete is the error while some table's needs are unknown. It keeps only the cause's
// text, so that another table's missing file or conflict does not pass for this table's.
func refuseToDelete(w *watchedTable, cause error) error {
	return failure.Refusef("no file of %s is deleted while another table under the roots may need it: %s; "+
		"repair or remove that, or name roots that leave it out", w.name, cause.Error())
}
