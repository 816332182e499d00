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
	// barDelay keeps the bar from flickering in a quick command.
	barDelay     = 200 * time.Millisecond
	lineInterval = 5 * time.Second
)

// progressMeter shows progress on stderr: a bar on a terminal, and plain lines elsewhere.
type progressMeter struct {
	app      *app
	drawsBar bool

	mu sync.Mutex
	// since is the time of the last plain line, or else of the start.
	since time.Time
	stage desilt.Stage
	bars  *mpb.Progress
	bar   *mpb.Bar
}

// newProgressMeter returns a meter. Pass its report to the API, and stop it before printing the result.
func (a *app) newProgressMeter() *progressMeter {
	file, ok := a.stderr.(*os.File)
	terminal := ok && term.IsTerminal(int(file.Fd()))
	return &progressMeter{app: a, since: time.Now(), drawsBar: terminal && !a.quiet}
}

func (m *progressMeter) report(p desilt.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	waited := time.Since(m.since)
	switch {
	case m.drawsBar && waited >= barDelay:
		m.draw(p)
	case !m.drawsBar && waited >= lineInterval:
		m.since = time.Now()
		if p.Total > 0 {
			m.app.logf("%s: %s of %s", p.Stage, units.FormatCount(p.Done), units.Plural(p.Total, "file"))
		} else {
			m.app.logf("%s: %s", p.Stage, units.Plural(p.Done, "file"))
		}
	}
}

func (m *progressMeter) draw(p desilt.Progress) {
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

func (m *progressMeter) stop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.clear()
}

func (m *progressMeter) clear() {
	if m.bar != nil {
		m.bar.Abort(true)
		m.bars.Wait()
		m.bar = nil
	}
}
