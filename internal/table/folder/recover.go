package folder

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Recover cancels a swap that was not yet decided, and finishes one that was.
func (t *Table) Recover(ctx context.Context) ([]string, error) {
	if t.options.Out == "" && !t.options.InPlace {
		return nil, nil
	}
	if refusal := t.permitRegisteredChange(); refusal != nil && t.options.Out == "" {
		return nil, t.refuseOpenSwap(ctx, refusal)
	}
	head, notes, err := t.settle(ctx)
	if err != nil {
		return notes, err
	}
	t.target().tidy(ctx, head)
	more, err := t.eachOutlying(ctx, (*Table).Recover)
	return append(notes, more...), err
}

// refuseOpenSwap is all the recovery of a table that may not be changed. It fails only if a swap is open.
func (t *Table) refuseOpenSwap(ctx context.Context, refusal error) error {
	head, err := t.target().head(ctx)
	if err != nil || head.Phase == idle {
		return err
	}
	return fmt.Errorf("a swap that another run left open in %s is not finished, since %w", t.root, refusal)
}

// settle brings the journal to rest, and returns its head.
func (t *Table) settle(ctx context.Context) (*entry, []string, error) {
	head, err := t.target().head(ctx)
	if err != nil {
		return nil, nil, err
	}
	return t.settleFrom(ctx, head)
}

func (t *Table) settleFrom(ctx context.Context, head *entry) (_ *entry, notes []string, err error) {
	for head.Phase != idle {
		open := head
		head, err = t.step(ctx, open)
		if err != nil {
			return nil, notes, err
		}
		if head.Phase != idle {
			continue
		}
		what := "finished a swap"
		if open.Undoes != "" {
			what = "finished an undo"
		} else if slices.Contains(open.Abandoned, open.ID) || len(open.Swaps) > 0 && !open.replaces() {
			what = "undid a swap"
		}
		notes = append(notes, fmt.Sprintf("%s that another run had left open in %s", what, t.target().root))
	}
	return head, notes, nil
}

// step takes an open entry one step towards rest, and returns the new head.
func (t *Table) step(ctx context.Context, open *entry) (*entry, error) {
	j := t.target()
	switch {
	case open.Phase == restoring:
		return t.restore(ctx, open)
	case open.Phase == deleting && !open.replaces():
		return t.conclude(ctx, open, time.Time{}, nil)
	}
	head, err := t.await(ctx, open)
	if err != nil || head.number != open.number {
		return head, err
	}
	next := open.continued(deleting)
	if open.Phase == publishing {
		cancelAll(next.Swaps, "the run was interrupted")
		next.Abandoned = append([]string{open.ID}, next.Abandoned...)
		return j.advance(ctx, open, next)
	}
	// The other run may only be slow. This entry keeps it from rolling back while we delete.
	next.Busy = time.Now()
	next.Shared = true
	head, err = j.advance(ctx, open, next)
	if err != nil || !head.mine {
		return head, err
	}
	return t.conclude(ctx, head, open.Busy, nil)
}

// await gives the run that wrote an entry time to move on. Object stores move by copying, so sizes and counts matter.
func (t *Table) await(ctx context.Context, stalled *entry) (head *entry, err error) {
	const bytesPerPatience, mostPatience, leastInputCost = 100 << 20, 60, 100 << 10
	var size int64
	for _, w := range stalled.Swaps {
		for _, in := range w.Inputs {
			size += max(in.Size, leastInputCost)
		}
		for _, out := range w.Outputs {
			size += out.Size
		}
	}
	patience := t.options.Patience * time.Duration(min(1+size/bytesPerPatience, mostPatience))
	deadline := time.Now().Add(patience - max(0, time.Since(stalled.Time)))
	for head = stalled; err == nil && head.number == stalled.number && time.Now().Before(deadline); {
		time.Sleep(t.options.Patience / 20)
		head, err = t.target().head(ctx)
	}
	return head, err
}
