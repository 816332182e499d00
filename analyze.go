package desilt

import (
	"context"

	"github.com/desilt/desilt/internal/maintain/analyze"
)

// AnalyzeOptions are the options of Analyze.
type AnalyzeOptions struct {
	Access
	DryRun   bool
	Progress func(Progress)
}

// AnalyzeResult counts the files that got statistics or, in a dry run, lack them.
type AnalyzeResult struct {
	Table string `json:"table"`
	analyze.Result
	DryRun   bool      `json:"dry_run"`
	Requests *Requests `json:"requests,omitempty"`
}

// Analyze fills in missing file statistics, in commits that change no data.
func Analyze(ctx context.Context, name string, options AnalyzeOptions) (*AnalyzeResult, error) {
	access := options.lakeOptions()
	t, err := options.openWith(ctx, name, access)
	if err != nil {
		return nil, err
	}
	done, err := analyze.Run(ctx, t,
		analyze.Options{DryRun: options.DryRun, Progress: stage(options.Progress, "analyzing")})
	if err != nil && done.Version == "" {
		return nil, err
	}
	return &AnalyzeResult{
		Table:    t.Name(),
		Result:   done,
		DryRun:   options.DryRun,
		Requests: access.Store.Meter.Requests(),
	}, err
}
