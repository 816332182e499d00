// Package report puts findings into words and pictures.
package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/causes"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/diagnose/survey"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// Page is what the HTML page shows.
type Page struct {
	Roots []string
	Where string
	Time  time.Time
	// Tables are worst first, as survey.Rank leaves them.
	Tables   []survey.Findings
	Failures []survey.Failure
	Excluded []Omission
	// Live is set on the page of a running service.
	Live *Live
}

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"count":  units.FormatCount[int64],
		"number": units.FormatCount[int],
		"size":   units.FormatSize,
		"share":  units.FormatShare,
		"amount": units.FormatAmount,
		"plural": units.Plural[int],
		"join":   strings.Join,
	}).Parse(markup))
})

// Write writes one page that needs nothing else, and works without its script.
func Write(w io.Writer, page Page) error { return pageTemplate().Execute(w, newFleet(page)) }

// fleet is the page with its totals worked out.
type fleet struct {
	Page
	Style      template.CSS
	Script     template.JS
	ScriptHash string
	Rows       []row

	// Hurting and Total count the tables that could not be read too.
	Hurting, Total                                      int
	Files, FilesAfter, Bytes, Tasks, TasksAfter, Vacuum int64
	SmallShare                                          float64
}

// row is one table of the ranking.
type row struct {
	survey.Findings
	Rank int
	// Folder is the part of the name that says where the table is, below what all tables share.
	Folder, Name string
	// Level is "good", "poor" or "bad".
	Level string
	// Bar is the harm on a logarithmic scale, from 0 to 100.
	Bar    int
	Facts  []Fact
	Upkeep Upkeep
	// search is the part of the name that the filter looks at.
	search string
}

func newFleet(page Page) *fleet {
	hash := sha256.Sum256([]byte(script))
	f := &fleet{
		Page:       page,
		Style:      template.CSS(style),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
		Hurting:    len(page.Failures),
		Total:      len(page.Tables) + len(page.Failures),
	}
	var small, worst int64
	for _, t := range page.Tables {
		f.Files += t.Files
		f.FilesAfter += t.Compaction.FilesAfter
		f.Bytes += t.Bytes
		f.Tasks += t.Reads.Now.Tasks
		f.TasksAfter += t.Reads.After.Tasks
		small += t.SmallFiles
		worst = max(worst, t.Harm)
		if t.VacuumBytes != nil {
			f.Vacuum += *t.VacuumBytes
		}
	}
	f.SmallShare = float64(small) / float64(max(1, f.Files))
	root := sharedRoot(page.Tables)
	for i, t := range tablesInTroubleFirst(page) {
		r := row{Findings: t, Rank: i + 1, Upkeep: page.upkeep(t)}
		r.Facts = slices.Concat(r.Upkeep.Done, Facts(t.Report), Extras(t.Report))
		r.Level = r.level()
		if r.broken() { // Its compaction would fail, so none is offered.
			r.Offer = causes.Offer{}
		}
		cut := strings.LastIndexByte(t.Table, '/') + 1
		r.Folder = strings.TrimPrefix(t.Table[:cut], root)
		r.search = strings.TrimPrefix(t.Table, root)
		r.Name = t.Table[cut:]
		r.Bar = int(100 * math.Log1p(float64(t.Harm)) / math.Log1p(float64(max(worst, 1000))))
		f.Rows = append(f.Rows, r)
		if r.Level != "good" {
			f.Hurting++
		}
	}
	return f
}

func (p Page) upkeep(t survey.Findings) Upkeep {
	if p.Live == nil {
		return Upkeep{}
	}
	return p.Live.Tables[t.Table]
}

// tablesInTroubleFirst lifts broken tables above the ranking by harm, in which they may well come last.
func tablesInTroubleFirst(page Page) []survey.Findings {
	var broken, others []survey.Findings
	for _, t := range page.Tables {
		if (row{Findings: t, Upkeep: page.upkeep(t)}).broken() {
			broken = append(broken, t)
		} else {
			others = append(others, t)
		}
	}
	return append(broken, others...)
}

// sharedRoot returns the folder or namespace that all the tables are in.
func sharedRoot(tables []survey.Findings) string {
	if len(tables) < 2 {
		return ""
	}
	root := tables[0].Table
	separator := "/"
	if !strings.Contains(root, separator) {
		separator = "."
	}
	parent := func(name string) string {
		return name[:strings.LastIndex(strings.TrimSuffix(name, separator), separator)+1]
	}
	root = parent(root)
	for _, t := range tables {
		for !strings.HasPrefix(t.Table, root) {
			root = parent(root)
		}
	}
	return root
}

// NeedsAttention reports whether a table is anything but healthy.
func NeedsAttention(r *health.Report) bool {
	return causes.Unhealthy(r) || len(r.Alerts) > 0 || r.ManyDeletes()
}

func (r row) lacksFile() bool {
	return slices.ContainsFunc(r.Alerts, func(a health.Alert) bool { return a.Kind == health.MissingFile })
}

func (r row) broken() bool { return len(r.Upkeep.Failures) > 0 || r.lacksFile() }

func (r row) level() string {
	switch {
	case r.broken() || causes.Unhealthy(r.Report) && len(r.Alerts) > 0:
		return "bad"
	case NeedsAttention(r.Report):
		return "poor"
	}
	return "good"
}

// findings lists all that is wrong with the table, the gravest first.
func (r row) findings() []string {
	var found []string
	if r.lacksFile() {
		found = append(found, health.MissingFile)
	}
	for _, failure := range r.Upkeep.Failures {
		found = append(found, failure.Name)
	}
	if r.Level == "good" {
		found = append(found, "healthy")
	}
	if r.Diagnosis != nil {
		for _, cause := range r.Diagnosis.Causes {
			found = append(found, string(cause.Kind))
		}
	}
	for _, alert := range r.Alerts {
		found = append(found, alert.Kind)
	}
	if r.ManyDeletes() {
		found = append(found, "deleted rows")
	}
	if len(found) == 0 {
		return []string{"small files"}
	}
	return found
}

// Finding is what the closed row shows.
func (r row) Finding() string { return r.findings()[0] }

// Search is the text that the filter matches.
func (r row) Search() string {
	words := append(r.findings(), r.search, r.Format)
	if r.Diagnosis != nil {
		for _, w := range r.Diagnosis.Writers {
			words = append(words, w.Job)
		}
	}
	return strings.ToLower(strings.Join(words, " "))
}

// Changes lists the writers that have improved, unless a cause says so already.
func (r row) Changes() []*causes.Writer {
	if r.Diagnosis == nil {
		return nil
	}
	isNoNews := func(w *causes.Writer) bool {
		tells := func(c causes.Cause) bool { return c.Writer == w.Name && strings.Contains(c.Evidence, w.Improvement) }
		return w.Improvement == "" || slices.ContainsFunc(r.Diagnosis.Causes, tells)
	}
	return slices.DeleteFunc(slices.Clone(r.Diagnosis.Writers), isNoNews)
}

// LastSeen says when the writer of a cause last wrote.
func (r row) LastSeen(cause causes.Cause) string {
	for _, w := range r.Diagnosis.Writers {
		if w.Name == cause.Writer {
			return causes.LastSeen(w.LastWrite, w.Stopped)
		}
	}
	return ""
}
