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
	// Table is the folder in which the table was built.
	Table      string         `json:"table"`
	Before     *HealthResult  `json:"before"`
	Why        *WhyResult     `json:"why"`
	Compaction *CompactResult `json:"compact"`
	// After is nil in a dry run.
	After *HealthResult `json:"after,omitempty"`
}

// Demo builds a Delta table as a careless stream would, then measures, explains and compacts it.
func Demo(ctx context.Context, options DemoOptions) (*DemoResult, error) {
	dir := options.Dir
	if !isNewOrEmptyFolder(dir) {
		return nil, failure.Refusef("%s is not a new or empty local folder; name one, or none", dir)
	}
	if dir == "" || options.DryRun {
		scratch, err := os.MkdirTemp("", "desilt-demo-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(scratch)
		dir = filepath.Join(scratch, "sales")
	}
	// An absolute path cannot be taken for the name of a real table.
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := demo.Build(ctx, dir, demoCommits); err != nil {
		return nil, err
	}
	return runDemoSteps(ctx, dir, options.DryRun)
}

func isNewOrEmptyFolder(dir string) bool {
	if strings.Contains(dir, "://") {
		return false
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return len(entries) == 0
}

func runDemoSteps(ctx context.Context, dir string, dryRun bool) (*DemoResult, error) {
	result := &DemoResult{Table: dir}
	var err error
	result.Before, err = Health(ctx, []string{dir}, HealthOptions{})
	if err != nil {
		return nil, err
	}
	result.Why, err = Why(ctx, dir, WhyOptions{History: demoCommits})
	if err != nil {
		return nil, err
	}
	result.Compaction, err = Compact(ctx, dir, CompactOptions{DryRun: dryRun})
	if err != nil {
		return nil, err
	}
	if dryRun {
		return result, nil
	}
	result.After, err = Health(ctx, []string{dir}, HealthOptions{})
	if err != nil {
		return nil, err
	}
	return result, nil
}
