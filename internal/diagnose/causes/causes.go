package causes

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/arith"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	// trickleRows is the most rows that a write of a few rows has.
	trickleRows = 100
	// frequentEvery is the longest pause between commits that are frequent.
	frequentEvery = 15 * time.Minute
	// A write is skewed if its largest tenth holds skewShare of it, in pieces skewRatio times the median.
	skewShare, skewRatio, skewPieces = 0.6, 10, 5
	// minorShare is the part of a writer's files under which a second cause is left out.
	minorShare = 0.15
)

// subject is a writer under study.
type subject struct {
	*Writer
	in *Input
	// typical is its middle write by files and then bytes, of those that left small ones.
	typical *write
	// smallFiles is how many files it is blamed for.
	smallFiles int64
}

// newSubject returns nil for a writer that left no small files.
func newSubject(in *Input, w *Writer) *subject {
	s := &subject{Writer: w, in: in, typical: typicalWrite(w.writes)}
	if s.typical == nil {
		return nil
	}
	for _, one := range w.writes {
		s.smallFiles += one.live
	}
	return s
}

func typicalWrite(writes []*write) *write {
	writes = slices.DeleteFunc(slices.Clone(writes), func(one *write) bool { return one.live == 0 })
	if len(writes) == 0 {
		return nil
	}
	slices.SortStableFunc(writes,
		func(a, b *write) int { return cmp.Or(cmp.Compare(a.files, b.files), cmp.Compare(a.bytes, b.bytes)) })
	return writes[len(writes)/2]
}

// cause describes the writer as it is now, though its older writes may have left most of the files.
func (s subject) cause(kind Kind, share float64) Cause {
	s.typical = cmp.Or(typicalWrite(s.current()), s.writes[len(s.writes)-1])
	if s.hasFixed(kind) {
		evidence := fmt.Sprintf("It has improved: %s. These files are from before.", s.Improvement)
		return newCause(kind, share, s.Writer, evidence, []Remedy{s.job().compaction()})
	}
	evidence := s.evidence(kind)
	if s.Improvement != "" {
		evidence += fmt.Sprintf(" It has improved: %s.", s.Improvement)
	}
	if s.Stopped {
		evidence += fmt.Sprintf(" It was %s.", LastSeen(s.LastWrite, true))
	}
	return newCause(kind, share, s.Writer, evidence, s.remedies(kind))
}

type part struct {
	kind  Kind
	share float64
}

// split shares a writer's small files among causes. Files = partitions x writes to a partition x files in
// such a write. Fixing a cause divides one of those by some factor, and its share follows that factor's logarithm.
func (s *subject) split(layout *layout) []part {
	var cells, thin int64
	partitions := map[string]bool{}
	for _, w := range s.writes {
		for _, c := range w.cells {
			if c.live == 0 {
				continue
			}
			cells++
			if !partitions[c.partition.Key] && layout.thin[c.partition.Key] {
				thin++
			}
			partitions[c.partition.Key] = true
		}
	}
	fanout := ratio(s.smallFiles, cells)
	repeats := ratio(cells, int64(len(partitions)))
	byFanout, byRepeats := s.weigh(fanout, repeats)
	byLayout := math.Log(layout.factor) * ratio(thin, int64(len(partitions)))
	// One file in each thin partition would outlive any compaction.
	ofLayout := max(ratio(thin, s.smallFiles), byLayout/max(1e-9, byLayout+byFanout+byRepeats))
	parts := []part{{OverPartitioning, ofLayout}}
	if byFanout+byRepeats == 0 {
		return parts
	}
	ofFanout := byFanout / (byFanout + byRepeats)
	if ofFanout < minorShare || ofFanout > 1-minorShare {
		ofFanout = math.Round(ofFanout)
	}
	return append(parts, part{s.fanoutKind(), (1 - ofLayout) * ofFanout},
		part{s.repeatKind(), (1 - ofLayout) * (1 - ofFanout)})
}

// weigh gives the logarithms of what fewer tasks, and fewer writes, could save.
func (s *subject) weigh(fanout, repeats float64) (byFanout, byRepeats float64) {
	const slowestSaving, triggerSaving = 4, 30
	perHour := s.peakPerDay / 24
	switch {
	case s.identity.kind == table.Merged || s.fewRows() && repeats >= leastWrites:
		return 0, math.Log(fanout * repeats)
	case s.typical.bytes/int64(len(s.typical.cells)) >= s.in.Health.SmallSize && fanout > 1:
		return math.Log(fanout), 0
	case s.identity.kind == table.Streamed:
		// A stream goes on, so its pace counts for more than its commits so far.
		repeats = max(repeats, min(perHour, triggerSaving))
	}
	return math.Log(fanout), math.Log(min(repeats, max(perHour, slowestSaving)))
}

func (s *subject) fewRows() bool {
	return s.typical.rows >= 0 && s.typical.rows <= trickleRows && s.Tasks <= 4
}

func (s *subject) repeatKind() Kind {
	switch {
	case s.identity.kind == table.Merged:
		return SmallMerges
	case s.identity.kind == table.Streamed:
		return FrequentCommits
	case s.Operation == singleFiles || len(s.in.History) == 0 && s.Tasks < 2:
		return LandingZone
	case s.every > 0 && s.every <= frequentEvery && !s.fewRows():
		return FrequentCommits
	}
	return TrickleInserts
}

func (s *subject) fanoutKind() Kind {
	if lopsided(s.typical.cellSizes()) || lopsided(s.typical.largestCell().sizes) {
		return Skew
	}
	return ShuffleFanout
}

func lopsided(sizes []int64) bool {
	if len(sizes) < skewPieces {
		return false
	}
	sizes = slices.Sorted(slices.Values(sizes))
	top := sizes[len(sizes)-(len(sizes)+9)/10:]
	return ratio(arith.Sum(top), arith.Sum(sizes)) >= skewShare && sizes[len(sizes)-1] >= skewRatio*sizes[len(sizes)/2]
}

func (w *write) cellSizes() []int64 {
	sizes := make([]int64, len(w.cells))
	for i, c := range w.cells {
		sizes[i] = c.bytes
	}
	return sizes
}

func (w *write) largestCell() *cell {
	return slices.MaxFunc(w.cells, func(a, b *cell) int { return cmp.Compare(a.bytes, b.bytes) })
}

func (s *subject) evidence(kind Kind) string {
	w := s.typical
	pace := "in " + units.Plural(s.Writes, "write")
	switch {
	case s.WritesPerDay > 0:
		pace = "every " + units.FormatDuration(s.every)
	case s.every > 0:
		pace = fmt.Sprintf("every %s (%s so far)", units.FormatDuration(s.every), units.Plural(s.Writes, "write"))
	}
	size := units.FormatSize(w.bytes)
	if w.rows >= 0 {
		size = fmt.Sprintf("%s (%s)", units.Plural(w.rows, "row"), size)
	}
	var finding string
	switch kind {
	case FrequentCommits:
		finding = fmt.Sprintf("It commits %s, each time about %s", pace, size)
	case SmallMerges:
		finding = fmt.Sprintf("It merges %s, each time writing about %s", pace, size)
	case TrickleInserts:
		finding = fmt.Sprintf("It inserts about %s at a time, %s", size, pace)
	case LandingZone:
		finding = fmt.Sprintf("Each delivery of about %s lands as it is, %s", size, pace)
	case Skew:
		finding = s.skewFinding()
	default:
		finding = fmt.Sprintf("A write of about %s is spread over tasks that each open a file in each partition", size)
	}
	return fmt.Sprintf("%s: %s, averaging %s.", finding, s.Arithmetic(), units.FormatSize(s.AverageSize))
}

func (s *subject) skewFinding() string {
	hot := s.typical.largestCell()
	w := s.typical
	if lopsided(w.cellSizes()) {
		return fmt.Sprintf("%s takes %s of a write, so the tasks that it needs leave crumbs in the other %s",
			hot.partition.Label(), units.FormatShare(ratio(hot.bytes, w.bytes)), units.Plural(len(w.cells)-1, "partition"))
	}
	return fmt.Sprintf("One task writes %s of the bytes and the other %s leave crumbs",
		units.FormatShare(ratio(slices.Max(hot.sizes), hot.bytes)), units.FormatCount(len(hot.sizes)-1))
}

// job describes the typical write for the remedies.
func (s *subject) job() *job {
	info := s.in.Snapshot.Info()
	w := s.typical
	j := &job{
		dialect: dialects[info.Format], table: s.in.Health.Table, location: info.Location, format: info.Format,
		properties: info.Properties, offer: s.in.Offer, writes: s.Writes,
		keys:        upsertKeys(w.parameters, info.Schema),
		partitioned: len(info.PartitionColumns) > 0, streaming: s.identity.kind == table.Streamed,
		files: w.files, rows: w.rows, target: s.in.Health.TargetSize, shuffleRatio: usualShuffleRatio,
		perDay: s.WritesPerDay, every: s.every, maxDelay: s.in.MaxDelay, touched: s.touched,
	}
	j.engine = engineOf(s.Writer, j.dialect)
	j.appends = s.onlyAppends(j.engine)
	for _, column := range info.PartitionColumns {
		j.columns = append(j.columns, schema.SparkPath(column.Source...))
		j.hidden = j.hidden || column.Apply != nil
	}
	for _, c := range w.cells {
		j.loads = append(j.loads, load{1, c.bytes})
	}
	return j
}

// onlyAppends reports whether code that appends would do what the writer does now.
func (s *subject) onlyAppends(e engine) bool {
	newest := table.Commit{Parameters: s.writes[len(s.writes)-1].parameters}
	if newest.InOverwriteMode() { // Appending would double the rows of a run that is repeated.
		return false
	}
	if e == pyIceberg { // It records an upsert or an overwrite as a delete, and then an append.
		deletes := func(c table.Commit) bool {
			return c.Engine == s.Engine && c.Kind != table.Compacted && c.FilesRemoved > 0
		}
		if slices.ContainsFunc(s.in.History, deletes) {
			return false
		}
	}
	return s.identity.kind == table.Appended || s.identity.kind == table.Streamed
}

// touched replays the writes in batches of an interval, and returns the partitions in an average batch.
func (s *subject) touched(interval time.Duration) int64 {
	var batches, partitions int64
	var start time.Time
	var seen map[string]bool
	for i, w := range s.writes {
		if i == 0 || w.time.Sub(start) >= interval {
			start = w.time
			seen = map[string]bool{}
			batches++
		}
		for _, c := range w.cells {
			if !seen[c.partition.Key] {
				seen[c.partition.Key] = true
				partitions++
			}
		}
	}
	return int64(math.Round(ratio(partitions, batches)))
}

func (s *subject) remedies(kind Kind) []Remedy {
	j := s.job()
	switch kind {
	case FrequentCommits:
		return j.forFrequentCommits()
	case SmallMerges:
		return j.forSmallMerges()
	case TrickleInserts:
		return j.forTrickle()
	case LandingZone:
		return j.forLandingZone()
	case Skew:
		return s.forSkew(j)
	}
	return j.forFanout()
}
