package auto

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
)

const (
	// effortPerFile is what opening a file costs a rewrite, in bytes.
	effortPerFile = 64 * units.KB
	// cautiousRate is the effort per second that is assumed until some work has been timed.
	cautiousRate = 20 * units.MB
)

// Budget bounds the work of one cycle. A zero field is no bound.
type Budget struct {
	// Bytes is the most data that is read to be rewritten or analyzed.
	Bytes int64
	// Time is how long new work may be started.
	Time time.Duration
}

// Set reads a size, a duration, or both with a comma between.
func (b *Budget) Set(text string) error {
	*b = Budget{}
	for part := range strings.SplitSeq(text, ",") {
		part = strings.TrimSpace(part)
		span, _ := units.ParseDuration(part)
		size, _ := units.ParseSize(part)
		switch {
		case strings.HasSuffix(part, "M") || strings.Trim(part, "0123456789.") == "":
			return fmt.Errorf("%q could be a size or a time: write it like 500MB or 10m", part)
		case span > 0 && b.Time == 0:
			b.Time = span
		case span == 0 && size > 0 && b.Bytes == 0:
			b.Bytes = size
		default:
			return fmt.Errorf("%q is not a budget: write a size or a time above 0, or one of each, like 20GB,10m", text)
		}
	}
	return nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (b *Budget) UnmarshalText(text []byte) error { return b.Set(string(text)) }

// Type implements pflag.Value.
func (Budget) Type() string { return "size|time" }

func (b Budget) String() string {
	var parts []string
	if b.Bytes > 0 {
		parts = append(parts, units.FormatSize(b.Bytes))
	}
	if b.Time > 0 {
		parts = append(parts, units.FormatDuration(b.Time))
	}
	return strings.Join(parts, ",")
}

// fit shrinks tasks, which stay under twice their size, and if need be files, so that each task can be afforded.
func (b Budget) fit(policy plan.Policy) plan.Policy {
	if half := max(b.Bytes/2, units.KB); b.Bytes > 0 && (half < 4*policy.TargetSize || policy.Order.Curve != "") {
		policy.TargetSize = min(policy.TargetSize, half)
		policy.TaskSize = min(half, 64*units.GB)
	}
	return policy
}

// allowance is what is left of the budget in one cycle.
type allowance struct {
	Budget
	now     func() time.Time
	started time.Time
	bytes   int64
	// effort took busy to rewrite.
	effort int64
	busy   time.Duration
}

func (b Budget) start(now func() time.Time) *allowance {
	a := &allowance{Budget: b, now: now, started: now(), bytes: b.Bytes}
	if b.Bytes == 0 {
		a.bytes = math.MaxInt64
	}
	return a
}

func (a *allowance) timeLeft() time.Duration {
	if a.Time == 0 {
		return math.MaxInt64
	}
	return a.Time - a.now().Sub(a.started)
}

// spent reports whether time is up. It never is before the first task, so that every cycle gets somewhere.
func (a *allowance) spent() bool { return a.effort > 0 && a.timeLeft() <= 0 }

// take splits ranked jobs into the next round and the rest. A round is what
// should fit in the time that is left, at the pace so far.
func (a *allowance) take(jobs []job) (round, rest []job) {
	rate := float64(cautiousRate)
	if a.busy > 0 {
		rate = float64(a.effort) / a.busy.Seconds()
	}
	effort := rate * a.timeLeft().Seconds()
	spent := a.spent()
	for _, j := range jobs {
		if spent || j.Bytes > a.bytes {
			rest = append(rest, j)
		} else {
			effort -= float64(j.effort())
			if effort < 0 && len(round) > 0 {
				rest = append(rest, j)
			} else {
				round = append(round, j)
				a.bytes -= j.Bytes
			}
		}
	}
	return round, rest
}
