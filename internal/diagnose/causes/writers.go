package causes

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/desilt/desilt/internal/base/units"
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
	// Inferred says that the writes were worked out from the files, for want of a history.
	Inferred  bool      `json:"inferred,omitempty"`
	Writes    int       `json:"writes"`
	LastWrite time.Time `json:"last_write"`
	// SmallFiles counts those still in the table, and Share is their part of all that were traced.
	SmallFiles int64   `json:"small_files"`
	Share      float64 `json:"share"`
	Pace
	AverageSize int64 `json:"average_bytes"`

	identity     identity
	writes       []*write
	smallWritten int64
	// every is the usual time between writes, or 0 if unknown.
	every time.Duration
}

// Pace is the arithmetic of a writer: tasks x partitions x writes a day.
type Pace struct {
	// Tasks is how many write to each partition.
	Tasks         float64 `json:"tasks"`
	Partitions    float64 `json:"partitions"`
	FilesPerWrite float64 `json:"files_per_write"`
	// WritesPerDay and FilesPerDay are left out if there are too few writes to tell.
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

// groupWriters returns the writers, those with most small files first. An id
// that is seen only once or twice names a run of a job, and not the job.
func groupWriters(writes []*write) []*Writer {
	counts := map[identity]int{}
	groups := map[identity][]*write{}
	for _, w := range writes {
		counts[w.identity]++
	}
	for _, w := range writes {
		who := w.identity
		if counts[who] < leastWrites {
			who.id = ""
		}
		groups[who] = append(groups[who], w)
	}
	writers := []*Writer{}
	for who, group := range groups {
		if who.id != "" {
			writers = append(writers, newWriter(group))
			continue
		}
		shapes := splitByShape(group)
		for _, alike := range shapes {
			w := newWriter(alike)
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

func newWriter(writes []*write) *Writer {
	slices.SortStableFunc(writes, func(a, b *write) int { return a.time.Compare(b.time) })
	first := writes[0]
	last := writes[len(writes)-1]
	w := &Writer{identity: last.identity, writes: writes, Writes: len(writes), LastWrite: last.time}
	var files, cells, bytes int64
	w.ID = last.id
	for _, one := range writes {
		files += one.files
		cells += int64(len(one.cells))
		bytes += one.bytes
		w.SmallFiles += one.live
		w.smallWritten += one.small
		if one.id != w.ID {
			w.ID = ""
		}
	}
	w.Operation = last.operation
	w.Engine = last.engine
	w.Inferred = last.inferred
	w.AverageSize = bytes / files
	w.Name = w.name()
	w.Tasks = ratio(files, cells)
	w.Partitions = ratio(cells, int64(w.Writes))
	w.FilesPerWrite = ratio(files, int64(w.Writes))
	if span := last.time.Sub(first.time); w.Writes >= leastWrites && span > 0 {
		mean := max(1, span/time.Duration(w.Writes-1))
		w.every = cmp.Or(medianGap(writes), mean)
		w.WritesPerDay = sparkmodel.WritesPerDay(mean)
		w.FilesPerDay = w.FilesPerWrite * w.WritesPerDay
	}
	return w
}

func medianGap(writes []*write) time.Duration {
	gaps := make([]time.Duration, len(writes)-1)
	for i := range gaps {
		gaps[i] = writes[i+1].time.Sub(writes[i].time)
	}
	slices.Sort(gaps)
	return gaps[len(gaps)/2]
}

func (w *Writer) name() string {
	name := cmp.Or(w.Operation, "an unnamed operation")
	if w.ID != "" {
		name += " " + w.ID
	}
	if w.Engine != "" {
		name += " (" + w.Engine + ")"
	}
	return name
}
