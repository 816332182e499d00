package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
)

func init() { register(newUndoCommand) }

func newUndoCommand(a *app) *cobra.Command {
	var options desilt.UndoOptions
	cmd := &cobra.Command{
		Use:   "undo TABLE",
		Short: "Put back the files that the last compaction replaced",
		Long: `Put back the files that Desilt's last compaction replaced, and keep what others
wrote since. No row changes. Running it again does nothing; to go further back,
name an earlier compaction.`,
		Example: "  desilt undo s3://lake/sales --dry-run\n  desilt undo s3://lake/sales --compaction 412",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			meter := a.newProgressMeter()
			options.Access = a.access
			options.Progress = meter.report
			result, err := desilt.Undo(cmd.Context(), args[0], options)
			meter.stop()
			return show(a, result, err, printUndo)
		},
	}
	cmd.Flags().StringVar(&options.Compaction, "compaction", "",
		"undo the compaction that committed this `version`, instead of the last one")
	dryRunFlag(cmd, &options.DryRun)
	return cmd
}

func printUndo(p *page, r *desilt.UndoResult) {
	files := formatFiles(r.FilesRestored, r.BytesRestored) + " in place of " +
		formatFiles(r.FilesRemoved, r.BytesRemoved)
	switch {
	case len(r.Undone) == 0:
		p.line("Nothing to undo in %s.", r.Table)
	case r.DryRun:
		p.line("Would put back %s in %s.", files, r.Table)
	case r.Version == "":
		p.styled(p.good, "Put back %s in %s.", files, r.Table)
	default:
		p.styled(p.good, "Put back %s in %s, now at version %s.", files, r.Table, r.Version)
	}
	if len(r.Undone) > 0 {
		p.line("Compaction: %s.", strings.Join(r.Undone, ", "))
	}
	printNotes(p, r.Notes)
	printRequests(p, r.Requests)
}
