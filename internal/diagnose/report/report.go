// Package report puts findings into words and pictures.
package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/causes"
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
}

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"count":  units.FormatCount[int64],
		"size":   units.FormatSize,
		"share":  units.FormatShare,
		"amount": units.FormatAmount,
		"plural": units.Plural[int],
		"join":   strings.Join,
		"word":   causes.ShellWord,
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

	Hurting                                             int64
	Files, FilesAfter, Bytes, Tasks, TasksAfter, Vacuum int64
	SmallShare                                          float64
}

// row is one table of the ranking.
type row struct {
	survey.Findings
	Rank int
	// Folder is the part of the name that says where the table is.
	Folder, Name string
	// Level is "bad" with both an alert and many needless files, "poor" with either or with many deletes, or "good".
	Level string
	// Bar is the harm on a logarithmic scale, from 0 to 100.
	Bar   int
	Facts []Fact
}

func newFleet(page Page) *fleet {
	hash := sha256.Sum256([]byte(script))
	f := &fleet{
		Page:       page,
		Style:      template.CSS(style),
		Script:     template.JS(script),
		ScriptHash: base64.StdEncoding.EncodeToString(hash[:]),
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
	for i, t := range page.Tables {
		r := row{Findings: t, Rank: i + 1, Level: level(t), Facts: append(Facts(t.Report), Extras(t.Report)...)}
		cut := strings.LastIndexByte(t.Table, '/') + 1
		r.Folder = t.Table[:cut]
		r.Name = t.Table[cut:]
		r.Bar = int(100 * math.Log1p(float64(t.Harm)) / math.Log1p(float64(max(worst, 1000))))
		f.Rows = append(f.Rows, r)
		if r.Level != "good" {
			f.Hurting++
		}
	}
	return f
}

// worn reports whether deletes make much of a table's harm.
func worn(t survey.Findings) bool {
	const share, files = 0.2, 100
	return t.DeletedShare >= share || t.DeleteFiles >= files
}

func level(t survey.Findings) string {
	switch unhealthy := causes.Unhealthy(t.Report); {
	case unhealthy && len(t.Alerts) > 0:
		return "bad"
	case unhealthy || len(t.Alerts) > 0 || worn(t):
		return "poor"
	}
	return "good"
}

// Finding is the row's main cause, or else its first alert.
func (r row) Finding() string {
	switch {
	case r.Diagnosis != nil && len(r.Diagnosis.Causes) > 0:
		return string(r.Diagnosis.Causes[0].Kind)
	case len(r.Alerts) > 0:
		return r.Alerts[0].Kind
	case worn(r.Findings):
		return "deleted rows"
	case r.Level != "good":
		return "small files"
	}
	return "healthy"
}
