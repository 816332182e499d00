package main

import (
	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
)

func init() { register(newDemoCommand) }

func newDemoCommand(a *app) *cobra.Command {
	var options desilt.DemoOptions
	cmd := &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Build a fragmented table, diagnose it and fix it",
		Long: `Build a Delta table as a stream with a ten-second trigger would, then run health,
why, compact and health on it. The table stays in DIR, if one is given.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				options.Dir = args[0]
			}
			a.logf("Playing three hours of a stream that commits every ten seconds...")
			result, err := desilt.Demo(cmd.Context(), options)
			return show(a, result, err, printDemo)
		},
	}
	dryRunFlag(cmd, &options.DryRun)
	return cmd
}

func printDemo(p *page, r *desilt.DemoResult) {
	step := func(command string) { p.styled(p.bold, "\n$ desilt %s %s", command, r.Table) }
	step("health")
	printHealth(p, r.Before, false)
	step("why")
	printWhy(p, r.Why, false)
	step("compact")
	printCompaction(p, r.Compaction)
	if r.After != nil {
		step("health")
		printHealth(p, r.After, false)
	}
}
