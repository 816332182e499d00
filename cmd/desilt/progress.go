package main

import (
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/base/units"
)

const (
	// barDelay spares quick commands a flickering bar.
	barDelay     = 200 * time.Millisecond
	lineInterval = 5 * time.Second
)

// meter shows progress on stderr: a bar on a terminal, and plain lines elsewhere.
type meter struct {
	app      *app
	terminal bool

	mu    sync.Mutex
	since time.Time
	stage desilt.Stage
	bars  *mpb.Progress
	bar   *mpb.Bar
}

// newMeter returns a meter. Pass its report to the API, and stop it before printing the result.
func (a *app) newMeter() *meter {
	file, ok := a.stderr.(*os.File)
	return &meter{app: a, since: time.Now(), terminal: ok && term.IsTerminal(int(file.Fd())) && !a.quiet}
}

func (m *meter) report(p desilt.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch waited := time.Since(m.since); {
	case m.terminal && waited >= barDelay:
		m.draw(p)
	case !m.terminal && waited >= lineInterval:
		m.since = time.Now()
		if p.Total > 0 {
			m.app.logf("%s: %s of %s", p.Stage, units.FormatCount(p.Done), units.Plural(p.Total, "file"))
		} else {
			m.app.logf("%s: %s", p.Stage, units.Plural(p.Done, "file"))
		}
	}
}

func (m *meter) draw(p desilt.Progress) {
	if m.bar == nil || p.Stage != m.stage {
		m.clear()
		m.stage = p.Stage
		m.bars = mpb.New(mpb.WithOutput(m.app.stderr), mpb.WithWidth(40))
		m.bar = m.bars.AddBar(0,
			mpb.PrependDecorators(decor.Name(string(p.Stage)+" ")),
			mpb.AppendDecorators(decor.CountersNoUnit(" %d / %d files  "), decor.Elapsed(decor.ET_STYLE_GO)))
	}
	m.bar.SetTotal(max(p.Total, p.Done), false)
	m.bar.SetCurrent(p.Done)
}

func (m *meter) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
}

func (m *meter) clear() {
	if m.bar != nil {
		m.bar.Abort(true)
		m.bars.Wait()
		m.bar = nil
	}
}
