package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Day is 24 hours.
const Day = 24 * time.Hour

var (
	durationTerm  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*([a-z]+)\s*`)
	durationUnits = map[string]time.Duration{
		"ns": time.Nanosecond, "nanosecond": time.Nanosecond,
		"us": time.Microsecond, "microsecond": time.Microsecond,
		"ms": time.Millisecond, "millisecond": time.Millisecond,
		"s": time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": Day, "day": Day,
		"w": 7 * Day, "week": 7 * Day,
	}
)

// ParseDuration reads "7d", "1h30m", "168 HOURS" or "interval 1 week". A bare
// number is an error, because tools disagree on its unit.
func ParseDuration(text string) (time.Duration, error) {
	rest := strings.TrimSpace(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "interval"))
	var total float64
	for {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil || durationUnit(term[2]) == 0 {
			return 0, fmt.Errorf("%q is not a duration: write it like 30s, 5m, 168 hours or 7d", text)
		}
		count, _ := strconv.ParseFloat(term[1], 64)
		total += count * float64(durationUnit(term[2]))
		if total >= math.MaxInt64 {
			return 0, fmt.Errorf("the duration %q is too long", text)
		}
		rest = rest[len(term[0]):]
		if rest == "" {
			return time.Duration(math.Round(total)), nil
		}
	}
}

func durationUnit(name string) time.Duration {
	if len(name) > 2 {
		name = strings.TrimSuffix(name, "s")
	}
	return durationUnits[name]
}

// FormatDuration writes a duration in its largest unit, as in "7d", "1.5h" or "40ms".
func FormatDuration(d time.Duration) string {
	for _, name := range []string{"d", "h", "m", "s"} {
		if unit := durationUnits[name]; d.Abs() >= unit {
			return tenths(float64(d)/float64(unit)) + name
		}
	}
	if d == 0 {
		return "0s"
	}
	return fmt.Sprintf("%dms", d.Round(time.Millisecond).Milliseconds())
}

// Duration is a time span that flags and configuration files can hold.
type Duration time.Duration

// Set implements pflag.Value.
func (d *Duration) Set(text string) error {
	span, err := ParseDuration(text)
	*d = Duration(span)
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error { return d.Set(string(text)) }

// Type implements pflag.Value.
func (Duration) Type() string { return "duration" }

func (d Duration) String() string { return FormatDuration(time.Duration(d)) }
