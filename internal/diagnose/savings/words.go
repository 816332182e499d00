package savings

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/base/units"
)

// Describe states the prices in a sentence.
func (p Prices) Describe() string {
	scans := exactly(p.ScansPerDay) + " full scans"
	if p.ScansPerDay == 1 {
		scans = "1 full scan"
	}
	return fmt.Sprintf("%s of each table a day, %s a million requests, %s a GB-month, "+
		"%s a core-hour, and %d ms of a core for each file opened",
		scans, price(p.MillionRequests), price(p.GBMonth), price(p.CoreHour), FileOpenTime.Milliseconds())
}

func exactly(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

// price keeps every digit that was given, and at least the cents.
func price(dollars float64) string {
	if _, decimals, _ := strings.Cut(exactly(dollars), "."); len(decimals) > 2 {
		return "$" + exactly(dollars)
	}
	return fmt.Sprintf("$%.2f", dollars)
}

// Describe says what the runs did, as in "2 compactions merged 90 files into 3".
func (w Work) Describe() string {
	kept := w.Runs - w.RunsUndone
	switch {
	case kept == 0 && w.Runs == 1:
		return "1 compaction was undone"
	case kept == 0:
		return units.Plural(w.Runs, "compaction") + " were undone"
	}
	verb := "merged"
	if w.FilesAdded >= w.FilesRemoved {
		verb = "rewrote"
	}
	text := fmt.Sprintf("%s %s %s into %s", units.Plural(kept, "compaction"), verb,
		units.Plural(w.FilesRemoved, "file"), units.FormatCount(w.FilesAdded))
	if w.RunsUndone > 0 {
		text += fmt.Sprintf(" (and %s undone)", units.FormatCount(w.RunsUndone))
	}
	return text
}

// DescribeScan says what a full scan saves or costs, as in "saves about 3 read tasks and 9 requests".
func (e Estimates) DescribeScan() string {
	tasks := describeCount(e.ReadTasks, "read task")
	requests := describeCount(e.Requests, "request")
	switch {
	case e.ReadTasks == 0 && e.Requests == 0:
		return "takes as many read tasks and requests as before"
	case e.ReadTasks == 0:
		return fmt.Sprintf("%s about %s", verb(e.Requests), requests)
	case e.Requests == 0:
		return fmt.Sprintf("%s about %s", verb(e.ReadTasks), tasks)
	case verb(e.ReadTasks) == verb(e.Requests):
		return fmt.Sprintf("%s about %s and %s", verb(e.ReadTasks), tasks, requests)
	}
	return fmt.Sprintf("%s about %s and %s about %s", verb(e.ReadTasks), tasks, verb(e.Requests), requests)
}

// DescribeStorage says how storage changes, as in "shrinks by about 2 GB".
func (e Estimates) DescribeStorage() string {
	switch {
	case e.StorageBytes == 0:
		return "is as before"
	case e.StorageBytes < 0:
		return "grows by about " + units.FormatSize(-e.StorageBytes)
	}
	return "shrinks by about " + units.FormatSize(e.StorageBytes)
}

// DescribeMoney says what a month saves or costs, as in "saves about $4.20".
func (e Estimates) DescribeMoney() string {
	return verb(e.DollarsPerMonth) + " " + DescribeDollars(e.DollarsPerMonth)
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

// DescribeDollars spells the size of an estimated amount, with cents while they matter. It leaves out the sign.
func DescribeDollars(amount float64) string {
	amount = math.Abs(amount)
	switch {
	case amount == 0:
		return "$0"
	case amount < 0.01:
		return "under $0.01"
	case amount < 100:
		return fmt.Sprintf("about $%.2f", amount)
	}
	return "about $" + units.FormatCount(int64(math.Round(amount)))
}
