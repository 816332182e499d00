package desilt

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/diagnose/demo"
)

// demoCommits is three hours of a stream that commits every ten seconds.
const demoCommits = 1080

// DemoOptions are the options of Demo.
type DemoOptions struct {
	// Dir is a new or empty folder in which the table stays. By default it is built in a temporary one and removed.
	Dir string
	// DryRun leaves Dir alone, and only plans the compaction of a temporary table.
	DryRun bool
}

// DemoResult holds the result of each step.
type DemoResult struct {
	Table      string         `json:"table"`
	Before     *HealthResult  `json:"before"`
	Why        *WhyResult     `json:"why"`
	Compaction *CompactResult `json:"compact"`
	After      *HealthResult  `json:"after,omitempty"`
}

// Demo builds a Delta table as a careless stream would, then measures, explains and compacts it.
func Demo(ctx context.Context, options DemoOptions) (*DemoResult, error) {
	r := &DemoResult{Table: options.Dir}
	if entries, err := os.ReadDir(options.Dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) ||
		strings.Contains(options.Dir, "://") {
		return nil, failure.Refusef("%s is not a new or empty local folder; name one, or none", options.Dir)
	}
	if options.Dir == "" || options.DryRun {
		scratch, err := os.MkdirTemp("", "desilt-demo-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(scratch)
		r.Table = filepath.Join(scratch, "sales")
	}
	if err := r.play(ctx, options.DryRun); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *DemoResult) play(ctx context.Context, dryRun bool) (err error) {
	// An absolute path cannot be taken for the name of a real table.
	r.Table, err = filepath.Abs(r.Table)
	if err != nil {
		return err
	}
	if err = demo.Build(ctx, r.Table, demoCommits); err != nil {
		return err
	}
	r.Before, err = Health(ctx, []string{r.Table}, HealthOptions{})
	if err != nil {
		return err
	}
	r.Why, err = Why(ctx, r.Table, WhyOptions{History: demoCommits})
	if err != nil {
		return err
	}
	r.Compaction, err = Compact(ctx, r.Table, CompactOptions{DryRun: dryRun})
	if err != nil || dryRun {
		return err
	}
	r.After, err = Health(ctx, []string{r.Table}, HealthOptions{})
	return err
}
