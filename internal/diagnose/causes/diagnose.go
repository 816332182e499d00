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

	location string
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
	Now      time.Time
	Offer    Offer
}

// Explain traces the table's live small files to their writers.
func Explain(ctx context.Context, in Input) (*Diagnosis, error) {
	all, err := gatherWrites(ctx, &in)
	if err != nil {
		return nil, err
	}
	writes, compactions := setAsideCompactions(all)
	d := &Diagnosis{
		Table: in.Health.Table, Verdict: Healthy, Files: in.Health.Files, SmallFiles: in.Health.SmallFiles,
		Commits: len(in.History), Causes: []Cause{}, Writers: groupWriters(writes, in.Now),
		location: in.Snapshot.Info().Location,
	}
	var traced int64
	for _, w := range d.Writers {
		traced += w.SmallFiles
	}
	for _, w := range d.Writers {
		w.Share = ratio(w.SmallFiles, traced)
	}
	var merged int64
	for _, w := range compactions {
		merged += w.live
	}
	d.Coverage = min(1, ratio(traced+merged, d.SmallFiles))
	// Where a compaction has taken the evidence away, writers are judged by the files that they wrote.
	compacted := len(compactions) > 0 && (traced < fewFiles || traced < merged)
	if compacted {
		for _, w := range writes {
			w.countCompactedFiles()
		}
	}
	switch {
	case Unhealthy(in.Health):
		d.Causes = findCauses(&in, d.Writers, compactions)
		d.Verdict = Explained
		if len(d.Causes) == 0 {
			d.Verdict = Unclear
		}
	case compacted:
		d.Causes = lastingCauses(&in, d.Writers)
	}
	d.Notes = d.notes(&in)
	return d, nil
}

// Unhealthy reports whether a table has enough needless small files to have a cause.
func Unhealthy(r *health.Report) bool {
	return r.NeedlessFiles >= fewFiles && ratio(r.NeedlessFiles, r.Files) >= 2*leastShare
}

func findCauses(in *Input, writers []*Writer, compactions []*write) []Cause {
	var subjects []*subject
	var total int64
	for _, w := range writers {
		if s := newSubject(in, w); s != nil {
			subjects = append(subjects, s)
			total += s.smallFiles
		}
	}
	slices.SortStableFunc(subjects, func(a, b *subject) int { return cmp.Compare(b.smallFiles, a.smallFiles) })
	if _, isZone := in.Snapshot.(table.LandingZone); isZone && len(subjects) > 0 {
		return []Cause{landingCause(subjects[0])}
	}
	causes := []Cause{}
	layout := studyLayout(in)
	var thinShare float64
	for _, s := range subjects {
		for _, part := range s.split(layout) {
			share := part.share * ratio(s.smallFiles, total)
			if part.kind == OverPartitioning {
				thinShare += share
			} else if share >= leastShare {
				causes = append(causes, s.cause(part.kind, share))
			}
		}
	}
	if len(subjects) == 0 && len(layout.thin) > 0 && len(compactions) > 0 {
		// Only compactions are left in the history. They show the partitions, but are not to blame for them.
		unknown := newWriter(identity{operation: "a writer older than the history", inferred: true}, compactions, in.Now)
		if s := newSubject(in, unknown); s != nil {
			return []Cause{layout.cause(1, s)}
		}
	}
	if thinShare >= leastShare {
		causes = append(causes, layout.cause(thinShare, subjects[0]))
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.Share, a.Share) })
	return causes
}

// lastingCauses returns what will bring a compacted table's small files back.
func lastingCauses(in *Input, writers []*Writer) []Cause {
	active := slices.DeleteFunc(slices.Clone(writers), func(w *Writer) bool {
		return w.Stopped || w.needlessFiles() < fewFiles
	})
	isFixed := func(c Cause) bool { return c.Remedies[0].Name == compactRemedy.word }
	return slices.DeleteFunc(findCauses(in, active, nil), isFixed)
}

// needlessFiles counts the small files that the writer is blamed for, beyond one in each partition.
func (w *Writer) needlessFiles() int64 {
	var files int64
	partitions := map[string]bool{}
	for _, one := range w.writes {
		files += one.live
		for _, c := range one.cells {
			if c.live > 0 {
				partitions[c.partition.Key] = true
			}
		}
	}
	return files - int64(len(partitions))
}

func newCause(kind Kind, share float64, w *Writer, evidence string, remedies []Remedy) Cause {
	remedies = withoutRefused(remedies)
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
	if d.Verdict == Healthy {
		for _, alert := range in.Health.Alerts {
			note("health has an alert all the same: %s.", alert.Message)
		}
		if in.Health.ManyDeletes() {
			note("Deleted rows slow its readers all the same. To clear them, run %s", in.Offer.Command("compact"))
		}
	}
	if d.Verdict == Unclear {
		note("The history is too short to tell why: no writer in it accounts for the small files.")
	}
	if len(d.Writers) == 0 || d.Verdict == Healthy && len(d.Causes) == 0 {
		return notes
	}
	first := d.Writers[0]
	switch {
	case d.Verdict == Unclear:
	case first.Writes < leastWrites:
		note("The history is too short to tell how often this table is written: its main writer has %s.",
			units.Plural(first.Writes, "write"))
	case first.WritesPerDay == 0 && !first.Stopped:
		note("Its main writer has not kept its pace for long enough to give a daily rate.")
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

// Location is where the table is.
func (d *Diagnosis) Location() string { return d.location }

// EachWrite visits the time and the rows of every write that was traced. rows is negative if unknown.
// It leaves out the batches that a folder's files suggest: Spark names their path, so their time need not tell.
func (d *Diagnosis) EachWrite(visit func(at time.Time, rows int64)) {
	for _, w := range d.Writers {
		if w.Inferred && w.identity.kind != table.Streamed {
			continue
		}
		for _, one := range w.writes {
			visit(one.time, one.rows)
		}
	}
}
