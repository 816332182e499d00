package units

import (
	"testing"
	"time"
)

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"256MB": 256 << 20, "1 GiB": 1 << 30, "1.5g": 3 << 29, " 128m ": 128 << 20, "4096": 4096, "10 bytes": 10, "0": 0,
	} {
		if got, err := ParseSize(text); got != want || err != nil {
			t.Errorf("ParseSize(%q) = %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "MB", "-1MB", "1e3", "12 parsecs", "1,5GB", "99999999PB"} {
		if got, err := ParseSize(text); err == nil {
			t.Errorf("ParseSize(%q) = %d", text, got)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"7d": 7 * Day, "168 HOURS": 7 * Day, "0s": 0, "1h30m": 90 * time.Minute, "5ms": 5 * time.Millisecond,
		"interval 1 week 2 days": 9 * Day, "1.5 hrs": 90 * time.Minute,
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "7", "-1d", "1 month", "1h30", "interval", "99999999w"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("ParseDuration(%q) = %v", text, got)
		}
	}
}

func TestSpelling(t *testing.T) {
	for _, c := range [][2]string{
		{FormatSize(0), "0 B"}, {FormatSize(96563), "94.3 KB"},
		{FormatSize(256 * MB), "256 MB"}, {FormatSize(GB - 1), "1 GB"},
		{FormatCount(-123456), "-123,456"}, {Plural(1, "file"), "1 file"}, {Plural(8000, "file"), "8,000 files"},
		{FormatDuration(7 * Day), "7d"}, {FormatDuration(90 * time.Minute), "1.5h"}, {FormatDuration(0), "0s"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func FuzzNeverNegative(f *testing.F) {
	f.Add("1.5 GB")
	f.Add("interval 2 weeks 1h")
	f.Fuzz(func(t *testing.T, text string) {
		size, _ := ParseSize(text)
		span, _ := ParseDuration(text)
		if size < 0 || span < 0 {
			t.Errorf("%q gives %d bytes and %v", text, size, span)
		}
	})
}
