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

// DescribeScan says what a full scan saves or costs, as in "saves about 3 read tasks and 9 requests".
func (e Estimates) DescribeScan() string {
	tasks := describeCount(e.ReadTasks, "read task")
	requests := describeCount(e.Requests, "request")
	if verb(e.ReadTasks) == verb(e.Requests) {
		return fmt.Sprintf("%s about %s and %s", verb(e.ReadTasks), tasks, requests)
	}
	return fmt.Sprintf("%s about %s and %s about %s", verb(e.ReadTasks), tasks, verb(e.Requests), requests)
}

// DescribeStorage says how storage changes, as in "shrinks by about 2 GB".
func (e Estimates) DescribeStorage() string {
	if e.StorageBytes < 0 {
		return "grows by about " + units.FormatSize(-e.StorageBytes)
	}
	return "shrinks by about " + units.FormatSize(e.StorageBytes)
}

// DescribeMoney says what a month saves or costs, as in "saves about $4.20".
func (e Estimates) DescribeMoney() string {
	return verb(e.DollarsPerMonth) + " about " + FormatDollars(math.Abs(e.DollarsPerMonth))
}

func verb[N int64 | float64](saved N) string {
	if saved < 0 {
		return "costs"
	}
	return "saves"
}

func describeCount(saved int64, noun string) string {
	if saved < 0 {
		return units.Plural(-saved, "more "+noun)
	}
	return units.Plural(saved, noun)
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
