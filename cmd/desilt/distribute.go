package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/units"
)

const stepsExample = `  desilt plan s3://lake/sales s3://work/run1/plan.jsonl
  desilt task s3://work/run1/plan.jsonl --index 0 --results s3://work/run1/results
  desilt commit s3://work/run1/plan.jsonl s3://work/run1/results`

func init() {
	register(newPlanCommand)
	register(newTaskCommand)
	register(newCommitCommand)
}

func newPlanCommand(a *app) *cobra.Command {
	var options desilt.PlanOptions
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "plan TABLE PLAN",
		Short:   "Compact on many machines, step 1: write the tasks to a file",
		Example: stepsExample,
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Access = a.access
			if dryRun {
				return a.showPlan(desilt.WritePlan(cmd.Context(), args[0], io.Discard, options))
			}
			var result *desilt.PlanResult
			err := a.exchange().Save(cmd.Context(), args[1], func(w io.Writer) (err error) {
				result, err = desilt.WritePlan(cmd.Context(), args[0], w, options)
				return err
			})
			if err != nil {
				return err
			}
			return a.showPlan(result, nil)
		},
	}
	selectionFlags(cmd, &options.Selection)
	sizeFlag(cmd, &options.TaskSize, "task-size",
		"input of one task, where a partition has twice as much (default: 4 targets)")
	dryRunFlag(cmd, &dryRun)
	return cmd
}

func (a *app) showPlan(result *desilt.PlanResult, err error) error {
	if result != nil {
		a.warn(result.Warnings)
	}
	return show(a, result, err, func(p *page, r *desilt.PlanResult) {
		printCompaction(p, &r.CompactResult)
		p.line("The plan has %s.", units.Plural(r.TaskCount, "task"))
	})
}

func newTaskCommand(a *app) *cobra.Command {
	var options desilt.TaskOptions
	var results string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "task PLAN",
		Short: "Compact on many machines, step 2: write the new files of a task",
		Long: `Write the new files of some tasks, and commit nothing. A task may be run again,
also while it is running. PLAN may be "-" for stdin. The result goes to the
--results folder, or else to stdout as JSON.`,
		Example: stepsExample,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			plan, err := a.openPlan(cmd, args[0])
			if err != nil {
				return err
			}
			defer plan.Close()
			options.Access = a.access
			if dryRun {
				return a.showCompaction(desilt.PreviewTasks(cmd.Context(), plan, options))
			}
			meter := a.newProgressMeter()
			options.Progress = limitMemory(options.Resources, meter.report)
			report, err := desilt.RunTasks(cmd.Context(), plan, options)
			meter.stop()
			if results == "" {
				a.json = true
			} else if report != nil {
				// The tasks that finished before an interrupt can still be committed.
				ctx, release := interrupt.WithGrace(cmd.Context())
				defer release()
				if err := a.exchange().SaveReport(ctx, results, report); err != nil {
					return err
				}
			}
			return show(a, report, err, func(p *page, r *desilt.Report) {
				p.line("Finished %s; the result is in %s.", units.Plural(len(r.Tasks), "task"), results)
			})
		},
	}
	cmd.Flags().IntSliceVar(&options.Tasks, "index", nil,
		"run the tasks with these `numbers`, from 0 (default: all in PLAN)")
	cmd.Flags().StringVar(&results, "results", "", "store the result in this `folder`")
	resourceFlags(cmd, &options.Resources)
	dryRunFlag(cmd, &dryRun)
	return cmd
}

func newCommitCommand(a *app) *cobra.Command {
	var options desilt.CommitOptions
	cmd := &cobra.Command{
		Use:   "commit PLAN RESULTS...",
		Short: "Compact on many machines, step 3: commit the results of the tasks",
		Long: `Commit one result for each task. RESULTS are files, folders of .json files, or "-"
for stdin. Committing again is harmless.`,
		Example: stepsExample,
		Args:    cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-" {
				return failure.Usagef("commit reads PLAN from a file; only RESULTS may come from stdin")
			}
			reports, err := a.loadReports(cmd, args[1:])
			if err != nil {
				return err
			}
			plan, err := a.openPlan(cmd, args[0])
			if err != nil {
				return err
			}
			defer plan.Close()
			options.Access = a.access
			return a.showCompaction(desilt.CommitReports(cmd.Context(), plan, reports, options))
		},
	}
	dryRunFlag(cmd, &options.DryRun)
	return cmd
}

func (a *app) exchange() desilt.Exchange { return desilt.Exchange{Access: a.access} }

func (a *app) openPlan(cmd *cobra.Command, location string) (io.ReadCloser, error) {
	if location == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return a.exchange().Open(cmd.Context(), location)
}

func (a *app) loadReports(cmd *cobra.Command, locations []string) (reports []desilt.Report, err error) {
	for _, location := range locations {
		var found []desilt.Report
		if location == "-" {
			found, err = desilt.ReadReports(cmd.InOrStdin())
		} else {
			found, err = a.exchange().LoadReports(cmd.Context(), location)
		}
		if err != nil {
			return nil, err
		}
		reports = append(reports, found...)
	}
	return reports, nil
}
