package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/desilt/desilt"
)

// errAlert is wrapped by the error of a --check that found something.
var errAlert = errors.New("alert")

// problem is the JSON form of an error.
type problem struct {
	Kind     string `json:"kind"`
	Message  string `json:"message"`
	ExitCode int    `json:"exit_code"`
}

func classify(err error) problem {
	p := problem{Kind: "failed", Message: err.Error(), ExitCode: 1}
	switch {
	case errors.Is(err, desilt.ErrPartial):
		p.Kind = "partial"
		p.ExitCode = 5
	case errors.Is(err, desilt.ErrUsage):
		p.Kind = "usage"
		p.ExitCode = 2
	case errors.Is(err, desilt.ErrRefused):
		p.Kind = "refused"
		p.ExitCode = 3
	case errors.Is(err, desilt.ErrConflict):
		p.Kind = "conflict"
		p.ExitCode = 4
	case errors.Is(err, errAlert):
		p.Kind = "alert"
		p.ExitCode = 6
	case errors.Is(err, context.Canceled):
		p.Message = "interrupted; it is safe to run again"
	}
	return p
}

// exit reports how the command ended and returns the exit code.
func (a *app) exit(err error) int {
	if err == nil {
		return 0
	}
	p := classify(err)
	fmt.Fprintln(a.stderr, "desilt:", printable(p.Message))
	if a.json && !a.shown {
		_ = a.writeJSON(struct{}{}, err) // The error is already on stderr.
	}
	return p.ExitCode
}
