package undo

import (
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/table"
)

// The keys under which a commit records its part in a compaction or an undo.
const (
	runKey     = "desilt.run"
	startKey   = "desilt.run-start"
	elapsedKey = "desilt.run-millis"
	undoneKey  = "desilt.undone"
)

// MarkRun adds a run to the details of one of its commits.
func MarkRun(details map[string]string, run table.Run) map[string]string {
	if run.ID != "" {
		details[runKey] = run.ID
		details[startKey] = run.Start
	}
	if !run.Began.IsZero() {
		details[elapsedKey] = strconv.FormatInt(time.Since(run.Began).Milliseconds(), 10)
	}
	return details
}

// InRun reports whether a commit's details are those that MarkRun gives.
func InRun(details map[string]string) bool { return details[runKey] != "" }

// RunOf returns the run that a commit's details name and, if they record it, how long the run had taken by then.
func RunOf(details map[string]string) (id string, elapsed time.Duration, timed bool) {
	millis, err := strconv.ParseInt(details[elapsedKey], 10, 64)
	return details[runKey], time.Duration(millis) * time.Millisecond, err == nil
}

// Mark returns the details of a commit that takes back these versions.
func Mark(versions []string) map[string]string {
	return map[string]string{undoneKey: strings.Join(versions, ",")}
}

// Marked reports whether a commit's details are those of an undo.
func Marked(details map[string]string) bool { return details[undoneKey] != "" }

// TakenBack returns the versions that a commit with these details undid.
func TakenBack(details map[string]string) []string {
	if !Marked(details) {
		return nil
	}
	return strings.Split(details[undoneKey], ",")
}
