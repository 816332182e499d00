package units

import "math"

// FormatShare writes a fraction of 1 as in "42%". It shows a decimal only under 10% and over 99%.
func FormatShare(share float64) string {
	switch percent := 100 * share; {
	case percent > 0 && percent < 0.1:
		return "<0.1%"
	case percent < 10 || percent > 99:
		return tenths(percent) + "%"
	default:
		return tenths(math.Round(percent)) + "%"
	}
}

// FormatAmount writes an average or a rate, with a decimal only under 10.
func FormatAmount(x float64) string {
	if math.Abs(x) < 10 {
		return tenths(x)
	}
	return FormatCount(int64(math.Round(x)))
}
