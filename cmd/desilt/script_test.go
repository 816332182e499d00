package main

import (
	"context"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/desilt/desilt/internal/diagnose/demo"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"desilt": main}) }

// TestScripts runs testdata/*.txtar, with two commands of its own:
//
//	fragment DIR COMMITS  builds a Delta table with two files for each commit
//	exits CODE ARGS...    runs desilt and checks its exit code
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fragment": func(ts *testscript.TestScript, _ bool, args []string) {
				commits, err := strconv.Atoi(args[1])
				ts.Check(err)
				ts.Check(demo.Build(context.Background(), ts.MkAbs(args[0]), commits))
			},
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if err := ts.Exec("desilt", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
					ts.Fatalf("got %v, want exit status %s", err, args[0])
				}
			},
		},
	})
}
