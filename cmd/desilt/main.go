// Desilt removes small files from data lakes and stops them from coming back.
package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/failure"
)

// version is set by the release build.
var version string

// app is what all commands share.
type app struct {
	// warned holds the warnings that were printed.
	warned         []string
	stdout, stderr io.Writer
	json, quiet    bool
	access         desilt.Access
	// shown is set once a result is on stdout.
	shown bool
}

var commands []func(*app) *cobra.Command

// register adds a command. Call it from init.
func register(build func(*app) *cobra.Command) { commands = append(commands, build) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	a := &app{stdout: os.Stdout, stderr: os.Stderr}
	err := profiled(func() error { return a.execute(ctx, os.Args[1:]) })
	os.Exit(a.exit(err))
}

func (a *app) execute(ctx context.Context, args []string) error {
	a.access.Warn = func(warning string) { a.warn([]string{warning}) }
	root := a.rootCommand()
	// Any error before the command starts is one of usage.
	started := false
	root.SetArgs(protectScript(root, args))
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateRequiredFlags(); err != nil {
			return err
		}
		if err := (*settingsFlag)(&a.access.StorageOptions).complete(); err != nil {
			return err
		}
		if err := cmd.ValidateFlagGroups(); err != nil {
			return err
		}
		started = true
		return nil
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		a.json = slices.Contains(args, "--json") // Parsing may have stopped before that flag.
		return failure.Usagef("%w\nUsage: %s\nSee '%s --help'.", err, cmd.UseLine(), cmd.CommandPath())
	}
	return err
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "desilt",
		Short: "Measure, explain, prevent and compact small files in Delta, Iceberg and Parquet tables",
		Example: `  desilt demo                     see it work on a table that it builds
  desilt health s3://lake         which tables hurt?
  desilt why s3://lake/sales      which writer is at fault?
  desilt compact s3://lake/sales  make the files right`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result, or the error, as JSON")
	flags.BoolVarP(&a.quiet, "quiet", "q", false, "print no progress")
	flags.StringVar(&a.access.ConfigFile, "config", "", "configuration `file` (default $DESILT_CONFIG or desilt.yaml)")
	flags.Var((*settingsFlag)(&a.access.StorageOptions), "storage-option",
		"override a store's environment variable; may be repeated")
	flags.StringVar((*string)(&a.access.S3Commits), "s3-commits", "",
		"`how` a Delta table's writers take turns on S3: conditional, exclusive or dynamodb:TABLE")
	flags.BoolVar(&a.access.FolderCommits, "folder-commits", false,
		"permit commits to an Iceberg table that has no catalog")
	for _, build := range commands {
		root.AddCommand(build(a))
	}
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
