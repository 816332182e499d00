package auto

import (
	"cmp"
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

// couldAfford reports whether a cycle that did nothing else could read so many bytes.
func (b Budget) couldAfford(bytes int64) bool { return b.Bytes == 0 || bytes <= b.Bytes }

// fit lowers the size of tasks, and if need be the target size, so that any one task fits in the budget.
func (b Budget) fit(policy plan.Policy) plan.Policy {
	if b.Bytes == 0 {
		return policy
	}
	// A task may reach twice the TaskSize.
	half := max(b.Bytes/2, units.KB)
	if half < plan.TargetsPerTask*policy.TargetSize || policy.Order.Curve != "" {
		policy.TargetSize = min(policy.TargetSize, half)
		policy.TaskSize = min(half, plan.OrderedTaskSize)
	}
	return policy
}

// remainingBudget is what is left of the budget in one cycle.
type remainingBudget struct {
	now       func() time.Time
	started   time.Time
	timeLimit time.Duration
	bytes     int64
	// effortDone is the effort of the jobs so far, and effortTime how long they took.
	effortDone int64
	effortTime time.Duration
}

func (b Budget) start(now func() time.Time) *remainingBudget {
	return &remainingBudget{now: now, started: now(), timeLimit: b.Time, bytes: cmp.Or(b.Bytes, math.MaxInt64)}
}

func (r *remainingBudget) timeLeft() time.Duration {
	if r.timeLimit == 0 {
		return math.MaxInt64
	}
	return r.timeLimit - r.now().Sub(r.started)
}

// outOfTime is never true before the first job, so that every cycle gets somewhere.
func (r *remainingBudget) outOfTime() bool { return r.effortDone > 0 && r.timeLeft() <= 0 }

// nextRound splits ranked jobs into those to run now and the rest. It takes what should
// fit in the time that is left, at the pace so far, and charges their bytes to the budget.
func (r *remainingBudget) nextRound(jobs []job) (round, rest []job) {
	if r.outOfTime() {
		return nil, jobs
	}
	rate := float64(cautiousRate)
	if r.effortTime > 0 {
		rate = float64(r.effortDone) / r.effortTime.Seconds()
	}
	effortLeft := rate * r.timeLeft().Seconds()
	for _, j := range jobs {
		if j.Bytes > r.bytes {
			rest = append(rest, j)
			continue
		}
		effortLeft -= float64(j.effort())
		if effortLeft < 0 && len(round) > 0 {
			rest = append(rest, j)
			continue
		}
		round = append(round, j)
		r.bytes -= j.Bytes
	}
	return round, rest
}
