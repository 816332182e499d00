package desilt

import (
	"context"

	"github.com/desilt/desilt/internal/base/mirror"
	"github.com/desilt/desilt/internal/maintain/analyze"
)

// AnalyzeOptions are the options of Analyze.
type AnalyzeOptions struct {
	Access
	DryRun   bool
	Progress func(Progress)
}

var analyzeResults = mirror.New[analyze.Result, AnalyzeResult]()

// AnalyzeResult is what Analyze did or, in a dry run, would do.
type AnalyzeResult struct {
	Table string `json:"table"`
	// FilesAnalyzed and BytesAnalyzed measure the files that got statistics or, in a dry run, lack them.
	FilesAnalyzed int64 `json:"files_analyzed"`
	BytesAnalyzed int64 `json:"bytes_analyzed"`
	// FilesChanged counts the files that other writers changed meanwhile.
	FilesChanged int64 `json:"files_changed,omitempty"`
	// Version is that of the last commit, or empty if there was none.
	Version string `json:"version,omitempty"`
	// Notes name the files that were left without statistics, and say why.
	Notes    []string  `json:"notes,omitempty"`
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
	request := analyze.Options{DryRun: options.DryRun, Progress: Analyzing.reportTo(options.Progress)}
	done, err := analyze.Run(ctx, t, request)
	if err != nil && done.Version == "" {
		return nil, err
	}
	result := analyzeResults.Public(&done)
	result.Table = t.Name()
	result.DryRun = options.DryRun
	result.Requests = requestsSent(access)
	return result, err
}
