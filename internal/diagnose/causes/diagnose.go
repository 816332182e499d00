// Package causes finds the writers that make a table's small files, the
// reason in each case, and what the writer should change.
package causes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/table"
)

// Kind is a way of making small files.
type Kind string

// The kinds of cause.
const (
	FrequentCommits  Kind = "frequent-commits"
	ShuffleFanout    Kind = "shuffle-fanout"
	OverPartitioning Kind = "over-partitioning"
	SmallMerges      Kind = "small-merges"
	TrickleInserts   Kind = "trickle-inserts"
	LandingZone      Kind = "landing-zone"
	Skew             Kind = "skew"
)

// The verdicts on a table.
const (
	Healthy   = "healthy"
	Explained = "explained"
	// Unclear means that the table has small files, but its history does not tell why.
	Unclear = "unclear"
)

const (
	// fewFiles is how many needless files are too few to be worth a cause.
	fewFiles = 7
	// leastShare is the share of a table's files under which a cause is noise.
	leastShare = 0.05
	// leastWrites is how many writes it takes to show a pace.
	leastWrites = 3
)

// Diagnosis explains one table.
type Diagnosis struct {
	Table      string `json:"table"`
	Verdict    string `json:"verdict"`
	Files      int64  `json:"files"`
	SmallFiles int64  `json:"small_files"`
	// Commits is how many were read, and Coverage the share of the small files that could be traced.
	Commits  int     `json:"commits"`
	Coverage float64 `json:"coverage"`
	// Causes and Writers are largest first.
	Causes  []Cause   `json:"causes"`
	Writers []*Writer `json:"writers"`
	Notes   []string  `json:"notes,omitempty"`
}

// Cause is one reason for small files.
type Cause struct {
	Kind Kind `json:"kind"`
	// Share is its part of the traced small files, from 0 to 1.
	Share    float64 `json:"share"`
	Writer   string  `json:"writer"`
	Evidence string  `json:"evidence"`
	// Remedy is the first of Remedies, ready to paste.
	Remedy   string   `json:"remedy"`
	Remedies []Remedy `json:"remedies"`
}

// Input is what a diagnosis is made from.
type Input struct {
	Snapshot table.Snapshot
	// Health must have its partitions.
	Health  *health.Report
	History []table.Commit
	// Truncated says that there are older commits than those in History.
	Truncated bool
	// Keep selects the partitions that Health covers.
	Keep func(*table.Partition) bool
	// MaxDelay is how long rows may wait to be written. With 0 it is chosen.
	MaxDelay time.Duration
}

// Explain traces the table's live small files to their writers.
func Explain(ctx context.Context, in Input) (*Diagnosis, error) {
	writes, err := gatherWrites(ctx, &in)
	if err != nil {
		return nil, err
	}
	d := &Diagnosis{
		Table: in.Health.Table, Verdict: Healthy, Files: in.Health.Files, SmallFiles: in.Health.SmallFiles,
		Commits: len(in.History), Causes: []Cause{}, Writers: groupWriters(writes),
	}
	var traced int64
	for _, w := range d.Writers {
		traced += w.SmallFiles
	}
	for _, w := range d.Writers {
		w.Share = ratio(w.SmallFiles, traced)
	}
	d.Coverage = min(1, ratio(traced, d.SmallFiles))
	if Unhealthy(in.Health) {
		d.Causes = findCauses(&in, d.Writers)
		d.Verdict = Explained
		if len(d.Causes) == 0 {
			d.Verdict = Unclear
		}
	}
	d.Notes = d.notes(&in)
	return d, nil
}

// Unhealthy reports whether a table has enough needless small files to have a cause.
func Unhealthy(r *health.Report) bool {
	return r.NeedlessFiles >= fewFiles && ratio(r.NeedlessFiles, r.Files) >= 2*leastShare
}

func findCauses(in *Input, writers []*Writer) []Cause {
	causes := []Cause{}
	layout := studyLayout(in)
	var thin float64
	var culprit *Writer
	for _, w := range writers {
		if w.SmallFiles == 0 {
			continue
		}
		s := newSubject(in, w)
		for _, part := range s.split(layout) {
			if part.kind == OverPartitioning {
				thin += part.share * w.Share
				culprit = cmp.Or(culprit, w)
			} else if share := part.share * w.Share; share >= leastShare {
				causes = append(causes, newCause(part.kind, share, w, s.evidence(part.kind), s.remedies(part.kind)))
			}
		}
	}
	if thin >= leastShare {
		causes = append(causes, layout.cause(thin, newSubject(in, culprit)))
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.Share, a.Share) })
	return causes
}

func newCause(kind Kind, share float64, w *Writer, evidence string, remedies []Remedy) Cause {
	return Cause{
		Kind:     kind,
		Share:    share,
		Writer:   w.Name,
		Evidence: evidence,
		Remedy:   remedies[0].text(),
		Remedies: remedies,
	}
}

func (d *Diagnosis) notes(in *Input) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if len(d.Writers) == 0 {
		return nil
	}
	first := d.Writers[0]
	switch {
	case d.Verdict == Healthy && slices.ContainsFunc(d.Writers, func(w *Writer) bool { return w.smallWritten >= w.SmallFiles+fewFiles }):
		note(
			"The history has small files that have since been compacted or replaced. More will come unless their writer has changed.")
	case d.Verdict == Unclear:
		note("The history is too short to tell why: no writer in it accounts for the small files.")
	case first.Writes < leastWrites && d.SmallFiles > 0:
		note("The history is too short to tell how often this table is written: its main writer has %s.",
			units.Plural(first.Writes, "write"))
	}
	if d.Verdict == Healthy {
		return notes
	}
	if first.Inferred {
		note("No history records these writes, so they are inferred from the files' names and times.")
	}
	if d.Coverage < 1-leastShare {
		advice := "The rest are older."
		if in.Truncated && !first.Inferred {
			advice = "Raise --history to look further back."
		}
		note("These writes account for %s of the small files, and shares are of those. %s",
			units.FormatShare(d.Coverage), advice)
	}
	return notes
}

// ratio is 0 where there is nothing to divide by.
func ratio(part, whole int64) float64 { return float64(part) / float64(max(1, whole)) }
