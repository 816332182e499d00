package report

import "time"

// Live is what a running service adds to the page.
type Live struct {
	// Totals are all that it has done since it started.
	Totals []Fact
	// Recent is its newest work, newest first.
	Recent []Event
	// Tables has what it knows of each, by name.
	Tables map[string]Upkeep
}

// Event is one piece of work on a table.
type Event struct {
	Time        time.Time
	Table, Text string
}

// Upkeep is how one table's maintenance goes.
type Upkeep struct {
	// Failures has the actions that failed or were refused at their last attempt, and why.
	Failures []Fact
	// Done is what has been done to it.
	Done []Fact
}

// Omission is a table that is left alone, and why.
type Omission struct{ Table, Reason string }
