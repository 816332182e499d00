package main

import (
	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
)

func init() { register(newAnalyzeCommand) }

func newAnalyzeCommand(a *app) *cobra.Command {
	var options desilt.AnalyzeOptions
	cmd := &cobra.Command{
		Use:   "analyze TABLE",
		Short: "Fill in missing file statistics, so that queries skip files",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			meter := a.newProgressMeter()
			options.Access = a.access
			options.Progress = meter.report
			result, err := desilt.Analyze(cmd.Context(), args[0], options)
			meter.stop()
			return show(a, result, err, printAnalysis)
		},
	}
	dryRunFlag(cmd, &options.DryRun)
	return cmd
}

func printAnalysis(p *page, r *desilt.AnalyzeResult) {
	files := formatFiles(r.FilesAnalyzed, r.BytesAnalyzed)
	switch {
	case r.FilesAnalyzed == 0 && len(r.Notes) > 0:
		p.line("Added no statistics to %s.", r.Table)
	case r.FilesAnalyzed == 0:
		p.line("Every file of %s has its statistics.", r.Table)
	case r.DryRun:
		p.line("Would add statistics to %s of %s.", files, r.Table)
	default:
		p.styled(p.good, "Added statistics to %s of %s, now at version %s.", files, r.Table, r.Version)
	}
	printNotes(p, r.Notes)
	printRequests(p, r.Requests)
}
