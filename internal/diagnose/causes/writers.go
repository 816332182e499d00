package causes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
)

// shapeGap is the jump in files per write that tells two nameless jobs apart.
const shapeGap = 8

// Writer is a job or query that writes to the table. Its figures for one write are averages.
type Writer struct {
	Name      string `json:"name"`
	Operation string `json:"operation"`
	Engine    string `json:"engine,omitempty"`
	// ID is that of the streaming query, job or application.
	ID string `json:"id,omitempty"`
	// Job is the name that its users gave it. A * stands for what changes from run to run.
	Job string `json:"job,omitempty"`
	// Inferred says that the writes were worked out from the files, for want of a history.
	Inferred  bool      `json:"inferred,omitempty"`
	Writes    int       `json:"writes"`
	LastWrite time.Time `json:"last_write"`
	// Stopped says that it has been silent for far longer than it ever paused.
	Stopped bool `json:"stopped,omitempty"`
	// Improvement says how it has changed for the better. Pace then describes the writes since.
	Improvement string `json:"improvement,omitempty"`
	// SmallFiles counts those still in the table, and Share is their part of all that were traced.
	SmallFiles int64   `json:"small_files"`
	Share      float64 `json:"share"`
	Pace
	AverageSize int64 `json:"average_bytes"`

	identity identity
	// writes are oldest first.
	writes []*write
	change improvement
	// peakPerDay is the pace between its first and last write, however short that time was.
	peakPerDay float64
	// every is the usual time between writes, or 0 if unknown.
	every time.Duration
}

// Pace is the arithmetic of a writer: tasks x partitions x writes a day.
type Pace struct {
	// Tasks is how many write to each partition.
	Tasks         float64 `json:"tasks"`
	Partitions    float64 `json:"partitions"`
	FilesPerWrite float64 `json:"files_per_write"`
	// WritesPerDay and FilesPerDay are left out unless the pace has lasted, and still does.
	WritesPerDay float64 `json:"writes_per_day,omitempty"`
	FilesPerDay  float64 `json:"files_per_day,omitempty"`
}

// Arithmetic spells the pace as a sum.
func (p *Pace) Arithmetic() string {
	text := fmt.Sprintf("%s x %s = %s a write",
		amount(p.Tasks, "task"), amount(p.Partitions, "partition"), amount(p.FilesPerWrite, "file"))
	if p.WritesPerDay > 0 {
		text += fmt.Sprintf(", x %s a day = %s a day", amount(p.WritesPerDay, "write"), amount(p.FilesPerDay, "file"))
	}
	return text
}

func amount(x float64, noun string) string {
	text := units.FormatAmount(x)
	if text != "1" {
		noun += "s"
	}
	return text + " " + noun
}

// groupWriters returns the writers, those with most small files first.
func groupWriters(writes []*write, now time.Time) []*Writer {
	groups := map[identity][]*write{}
	for i, who := range identify(writes) {
		groups[who] = append(groups[who], writes[i])
	}
	writers := []*Writer{}
	for who, group := range groups {
		whole := newWriter(who, group, now)
		if who.id != "" || who.job != "" || whole.Improvement != "" {
			writers = append(writers, whole)
			continue
		}
		shapes := splitByShape(group)
		for _, alike := range shapes {
			w := newWriter(who, alike, now)
			writers = append(writers, w)
			if len(shapes) > 1 {
				w.Name += ", in writes of about " + amount(w.FilesPerWrite, "file")
			}
		}
	}
	slices.SortFunc(writers, func(a, b *Writer) int {
		return cmp.Or(cmp.Compare(b.SmallFiles, a.SmallFiles), cmp.Compare(b.FilesPerWrite, a.FilesPerWrite),
			cmp.Compare(a.Name, b.Name))
	})
	return writers
}

// splitByShape keeps writes without small files apart, and cuts the others where their number of files jumps.
func splitByShape(writes []*write) (groups [][]*write) {
	offends := func(w *write) int64 { return min(1, w.small) }
	slices.SortStableFunc(writes, func(a, b *write) int {
		return cmp.Or(cmp.Compare(offends(a), offends(b)), cmp.Compare(a.files, b.files))
	})
	start := 0
	for i := 1; i <= len(writes); i++ {
		if i == len(writes) || offends(writes[i]) != offends(writes[i-1]) || writes[i].files >= shapeGap*writes[i-1].files {
			groups = append(groups, writes[start:i])
			start = i
		}
	}
	return groups
}

func newWriter(who identity, writes []*write, now time.Time) *Writer {
	slices.SortStableFunc(writes, func(a, b *write) int { return a.time.Compare(b.time) })
	last := writes[len(writes)-1]
	w := &Writer{
		Operation: who.operation, Engine: who.engine, Job: who.job, ID: last.id, Inferred: who.inferred,
		Writes: len(writes), LastWrite: last.time, Stopped: hasStopped(writes, now),
		identity: who, writes: writes, change: findImprovement(writes),
	}
	for _, one := range writes {
		w.SmallFiles += one.live
		if one.id != last.id {
			w.ID = who.id
		}
	}
	w.Improvement = w.change.text
	w.Name = w.name()
	w.measurePace()
	return w
}

// current returns the writes that show what the writer does now.
func (w *Writer) current() []*write { return w.writes[w.change.since:] }

func (w *Writer) measurePace() {
	writes := w.current()
	var files, cells, bytes int64
	for _, one := range writes {
		files += one.files
		cells += int64(len(one.cells))
		bytes += one.bytes
	}
	w.AverageSize = bytes / files
	w.Tasks = ratio(files, cells)
	w.Partitions = ratio(cells, int64(len(writes)))
	w.FilesPerWrite = ratio(files, int64(len(writes)))

	timed := w.writes
	if w.change.slower {
		timed = w.writes[w.change.since-1:]
	}
	span := w.LastWrite.Sub(timed[0].time)
	if len(timed) < leastWrites || span <= 0 {
		return
	}
	meanGap := max(1, span/time.Duration(len(timed)-1))
	w.every = cmp.Or(medianGap(timed), meanGap)
	w.peakPerDay = sparkmodel.WritesPerDay(meanGap)
	if !w.Stopped && health.Lasted(len(timed), func(i int) time.Time { return timed[i].time }) {
		w.WritesPerDay = w.peakPerDay
		w.FilesPerDay = w.FilesPerWrite * w.WritesPerDay
	}
}

func gaps(writes []*write) []time.Duration {
	between := make([]time.Duration, len(writes)-1)
	for i := range between {
		between[i] = writes[i+1].time.Sub(writes[i].time)
	}
	return between
}

func medianGap(writes []*write) time.Duration {
	between := gaps(writes)
	slices.Sort(between)
	return between[len(between)/2]
}

func (w *Writer) name() string {
	name := cmp.Or(w.Operation, "an unnamed operation")
	if w.ID != "" {
		name += " " + w.ID
	}
	if w.Job != "" {
		name = fmt.Sprintf("%.120s: %s", strings.Join(strings.Fields(w.Job), " "), name)
	}
	if w.Engine != "" {
		name += " (" + w.Engine + ")"
	}
	return name
}

// LastSeen says when a writer last wrote.
func LastSeen(lastWrite time.Time, stopped bool) string {
	text := "last seen " + lastWrite.UTC().Format("2006-01-02 15:04") + " UTC"
	if stopped {
		text += ", so it seems to have stopped"
	}
	return text
}
