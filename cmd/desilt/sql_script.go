package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/desilt/desilt"
)

// protectScript keeps a script that starts with a comment from being taken for a flag.
func protectScript(root *cobra.Command, args []string) []string {
	if !slices.Contains(args, "sql") {
		return args
	}
	cmd, _, err := root.Find([]string{"sql"})
	if err != nil {
		return args
	}
	protected := slices.Clone(args)
	for i, arg := range args {
		rest, dashed := strings.CutPrefix(arg, "--")
		name, _, _ := strings.Cut(rest, "=")
		if dashed && strings.Contains(rest, "\n") && cmd.Flag(name) == nil {
			protected[i] = " " + arg
		}
	}
	return protected
}

// showScript prints each statement above its result. An error belongs to the last one.
func (a *app) showScript(script *desilt.ScriptResult, err error) error {
	if a.json {
		return show(a, script, err, nil)
	}
	for i, done := range script.Statements {
		heading := func(p *page, done *desilt.StatementResult) {
			if i > 0 {
				p.line("")
			}
			p.styled(p.bold, "%s", done.Statement)
			if done.Note != "" {
				printNotes(p, []string{done.Note})
			}
		}
		if err := show(a, &done, nil, heading); err != nil {
			return err
		}
		if i == len(script.Statements)-1 {
			return a.showStatement(done.Result, err)
		}
		if err := a.showStatement(done.Result, nil); err != nil {
			return err
		}
	}
	return err
}
