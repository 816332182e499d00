package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/sql/predicate"
)

func init() { register(newVacuumCommand) }

func newVacuumCommand(a *app) *cobra.Command {
	var options desilt.VacuumOptions
	var retain time.Duration
	cmd := &cobra.Command{
		Use:   "vacuum TABLE",
		Short: "Delete the files that no reader needs",
		Long: `Delete the files that left the table before the retention began, what its writers
left behind before then, and expired metadata. Other files stay, and are reported.
The retention is the table's own, 7 days by default.`,
		Example: "  desilt vacuum s3://lake/sales --dry-run\n  desilt vacuum s3://lake/sales --retain 30d",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("retain") {
				options.Retain = &retain
			}
			meter := a.newProgressMeter()
			options.Access = a.access
			options.Progress = meter.report
			result, err := desilt.Vacuum(cmd.Context(), args[0], options)
			meter.stop()
			return show(a, result, err, printVacuum)
		},
	}
	durationFlag(cmd, &retain, "retain", "keep files this long after they left the table, such as 30d")
	setBefore := func(text string) (err error) {
		options.Before, err = predicate.Moment("'"+text+"'", time.Now())
		return err
	}
	cmd.Flags().Func("before",
		"keep files that left the table at or after this `time` (UTC unless it names a zone)", setBefore)
	shortRetentionFlag(cmd, &options.AllowShortRetention)
	unknownFilesFlag(cmd, &options.UnknownFiles)
	dryRunFlag(cmd, &options.DryRun)
	return cmd
}

func shortRetentionFlag(cmd *cobra.Command, target *bool) {
	cmd.Flags().BoolVar(target, "allow-short-retention", false,
		"permit less than the table's own retention, which breaks longer-running readers and writers")
}

func unknownFilesFlag(cmd *cobra.Command, target *bool) {
	cmd.Flags().BoolVar(target, "unknown-files", false,
		"also delete old files that are not recognised as the table's, as Spark's vacuum does")
}

func printVacuum(p *page, r *desilt.VacuumResult) {
	for _, path := range r.Files {
		p.line("%s", path)
	}
	deleted := formatFiles(r.FilesDeleted, r.BytesDeleted)
	switch {
	case r.FilesDeleted == 0 && r.FilesFailed == 0:
		p.line("Nothing to delete in %s.", r.Table)
	case r.DryRun:
		p.line("Would delete %s from %s.", deleted, r.Table)
	default:
		p.styled(p.good, "Deleted %s from %s.", deleted, r.Table)
	}
	if r.SnapshotsExpired > 0 {
		p.line("Snapshots past the retention: %s.", units.FormatCount(r.SnapshotsExpired))
	}
	if r.UnknownFiles > 0 {
		p.line("Left %s not recognised as the table's, which --unknown-files deletes. For example:",
			formatFiles(r.UnknownFiles, r.UnknownBytes))
		for _, path := range r.UnknownExamples {
			p.line("  %s", path)
		}
	}
	printNotes(p, r.Notes)
	p.styled(p.faint, "Retention: %s.", formatSeconds(r.RetentionSeconds))
	printRequests(p, r.Requests)
}
