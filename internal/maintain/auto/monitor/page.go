package monitor

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/report"
	"github.com/desilt/desilt/internal/diagnose/survey"
	"github.com/desilt/desilt/internal/maintain/auto"
)

// page shows each table's health beside what the service has done to it.
func page(status *auto.Status, roots []string) report.Page {
	live := &report.Live{Totals: describeWork(status.Work), Tables: map[string]report.Upkeep{}}
	for _, d := range slices.Backward(status.Recent) {
		live.Recent = append(live.Recent, report.Event{Time: d.Time, Table: d.Table, Text: describeDecision(d)})
	}
	p := report.Page{Roots: roots, Time: cmp.Or(status.CycleEnded, time.Now()), Live: live}
	for _, t := range status.Tables {
		for _, d := range t.Decisions {
			if d.Action == auto.Watch && d.Outcome == auto.Skipped {
				p.Excluded = append(p.Excluded, report.Omission{Table: t.Table, Reason: d.Reason})
			}
		}
		if t.Unreadable != nil {
			p.Failures = append(p.Failures, survey.Failure{Table: t.Table, Error: t.Unreadable.Error()})
		} else if t.Findings.Report != nil {
			p.Tables = append(p.Tables, withDecisions(t))
			live.Tables[t.Findings.Table] = upkeep(t)
		}
	}
	survey.Rank(p.Tables)
	return p
}

// withDecisions adds a note for each action that is waiting, or that is ruled out.
func withDecisions(t auto.TableStatus) survey.Findings {
	noted := *t.Findings.Report
	noted.Notes = nil
	for _, d := range t.Decisions {
		if !slices.Contains([]auto.Outcome{auto.Done, auto.Needless, auto.Failed, auto.Refused}, d.Outcome) {
			noted.Notes = append(noted.Notes, d.Time.Format(time.DateTime)+" UTC, "+describeDecision(d))
		}
	}
	noted.Notes = append(noted.Notes, t.Findings.Notes...)
	findings := t.Findings
	findings.Report = &noted
	return findings
}

func upkeep(t auto.TableStatus) report.Upkeep {
	u := report.Upkeep{Done: describeWork(t.Work)}
	for _, d := range t.Decisions {
		if d.Outcome == auto.Failed || d.Outcome == auto.Refused {
			u.Failures = append(u.Failures, report.Fact{Name: fmt.Sprint(d.Action, " ", d.Outcome), Text: d.Reason})
		}
	}
	return u
}

func describeDecision(d auto.Decision) string {
	return fmt.Sprintf("%s %s: %s", d.Action, d.Outcome, d.Explain())
}

func describeWork(w auto.Work) []report.Fact {
	var facts []report.Fact
	add := func(count int64, name, noun, more string) {
		if count > 0 {
			facts = append(facts, report.Fact{Name: name, Text: units.Plural(count, noun) + more})
		}
	}
	add(w.FilesRemoved, "Merged", "file",
		fmt.Sprintf(" (%s) into %s", units.FormatSize(w.BytesRemoved), units.FormatCount(w.FilesAdded)))
	add(w.FilesAnalyzed, "Analyzed", "file", "")
	add(w.FilesDeleted, "Deleted", "file", " ("+units.FormatSize(w.BytesDeleted)+")")
	add(w.SnapshotsExpired, "Expired", "snapshot", "")
	add(w.Checkpoints, "Wrote", "checkpoint", "")
	return facts
}
