package savings

import (
	"fmt"
	"math"

	"github.com/desilt/desilt/internal/base/units"
)

// Describe states the prices in a sentence.
func (p Prices) Describe() string {
	return fmt.Sprintf("%g full scans of each table a day, $%g a million requests, $%g a GB-month, "+
		"$%g a core-hour, and %d ms of a core for each file opened",
		p.ScansPerDay, p.MillionRequests, p.GBMonth, p.CoreHour, FileOpenTime.Milliseconds())
}

// FormatDollars spells an amount, with cents while they matter.
func FormatDollars(amount float64) string {
	if amount <= -0.005 {
		return "-" + FormatDollars(-amount)
	}
	if amount >= 100 {
		return "$" + units.FormatCount(int64(math.Round(amount)))
	}
	return fmt.Sprintf("$%.2f", math.Abs(amount))
}

// FormatBytes spells a saving, which is negative where the data grew.
func FormatBytes(bytes int64) string {
	if bytes < 0 {
		return "-" + units.FormatSize(-bytes)
	}
	return units.FormatSize(bytes)
}
