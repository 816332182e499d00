// Package units parses and formats sizes, durations and counts as people write them.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Sizes are powers of two, as in Spark.
const (
	KB = 1 << (10 * (iota + 1))
	MB
	GB
	TB
)

var sizePattern = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)\s*(?:([kmgtp])(?:i?b)?|b|bytes?)?$`)

// ParseSize reads "256MB", "1.5 GiB", "128m" or a bare number of bytes.
func ParseSize(text string) (int64, error) {
	match := sizePattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size: write it like 256MB or 1.5GB", text)
	}
	size, _ := strconv.ParseFloat(match[1], 64)
	if match[2] != "" {
		size = math.Ldexp(size, 10*(1+strings.Index("kmgtp", match[2])))
	}
	if size >= math.MaxInt64 {
		return 0, fmt.Errorf("the size %q is too large", text)
	}
	return int64(size), nil
}

// FormatSize writes bytes with about three digits, as in "94.3 KB" or "256 MB".
func FormatSize(bytes int64) string {
	size := float64(bytes)
	names := []string{"B", "KB", "MB", "GB", "TB", "PB"}
	for math.Abs(size) >= 1023.5 && len(names) > 1 {
		size /= 1024
		names = names[1:]
	}
	if math.Abs(size) >= 100 {
		return fmt.Sprintf("%.0f %s", size, names[0])
	}
	return tenths(size) + " " + names[0]
}

func tenths(x float64) string { return strings.TrimSuffix(strconv.FormatFloat(x, 'f', 1, 64), ".0") }

// FormatCount groups digits, as in "2,100,000".
func FormatCount[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural counts a noun whose plural ends in s, as in "1 file" or "8,000 files".
func Plural[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return FormatCount(n) + " " + noun
}

// Size is a number of bytes that flags and configuration files can hold.
type Size int64

// Set implements pflag.Value.
func (s *Size) Set(text string) error {
	size, err := ParseSize(text)
	*s = Size(size)
	return err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Size) UnmarshalText(text []byte) error { return s.Set(string(text)) }

// Type implements pflag.Value.
func (Size) Type() string { return "size" }

func (s Size) String() string {
	if s == 0 {
		return "0"
	}
	return FormatSize(int64(s))
}
