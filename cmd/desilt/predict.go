package main

import (
	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
)

func init() { register(newPredictCommand) }

func newPredictCommand(a *app) *cobra.Command {
	var options desilt.PredictOptions
	var all bool
	cmd := &cobra.Command{
		Use:   "predict",
		Short: "Work out how many files a Spark job will write",
		Example: `  desilt predict --tasks 200 --partitions 30
  desilt predict --tasks 8 --every 10s --size 2MB
  desilt predict --size 5GB --cores 400 --conf spark.sql.shuffle.partitions=2000`,
		Args: cobra.NoArgs,
	}
	flags := cmd.Flags()
	flags.Int64Var(&options.Tasks, "tasks", 0, "tasks in the last stage (default: a shuffle, as AQE leaves it)")
	flags.Int64Var(&options.Partitions, "partitions", 1, "partitions of the table that one write reaches")
	flags.StringSliceVar(&options.PartitionBy, "partition-by", nil, "partition `columns`, for the remedies' code")
	durationFlag(cmd, &options.Every, "every", "time between writes")
	sizeFlag(cmd, &options.Size, "size", "bytes of one write, as files")
	sizeFlag(cmd, &options.ShuffleSize, "shuffle-size", "bytes of the shuffle before the write (default: --size)")
	flags.Int64Var(&options.Rows, "rows", 0, "rows of one write")
	remedyFlags(cmd, &options.TargetSize, &options.MaxDelay, &all)
	sparkFlags(cmd, &options.Cores, &options.Spark)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		result, err := desilt.Predict(cmd.Context(), options)
		return show(a, result, err, func(p *page, r *desilt.PredictResult) { printPrediction(p, r, all) })
	}
	return cmd
}

func printPrediction(p *page, r *desilt.PredictResult, all bool) {
	p.styled(p.bold, "Up to %s.", r.Arithmetic())
	if r.AverageSize > 0 {
		p.line("They average %s.", units.FormatSize(r.AverageSize))
	}
	if s := r.Shuffle; s != nil {
		p.line("The shuffle's %s become %s.", units.Plural(s.From, "partition"), units.Plural(s.To, "task"))
		p.prose(p.plain, "", explainSetting(s.Reason, s.Setting))
	}
	for _, note := range r.Notes {
		p.prose(p.faint, "", note)
	}
	printRemedies(p, "", r.Remedies, all)
}
