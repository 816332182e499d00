package savings

import (
	"math"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
)

const (
	// FileOpenTime is how long a reader's core is taken to wait for each file that it opens in an object store.
	FileOpenTime = 50 * time.Millisecond
	daysPerMonth = 30
)

// Prices turn savings into dollars.
type Prices struct {
	ScansPerDay     float64 `json:"scans_per_day"`
	MillionRequests float64 `json:"million_requests"`
	GBMonth         float64 `json:"gb_month"`
	CoreHour        float64 `json:"core_hour"`
}

// DefaultPrices are round figures of the order of the large clouds' list prices.
func DefaultPrices() Prices {
	return Prices{ScansPerDay: 10, MillionRequests: 0.40, GBMonth: 0.023, CoreHour: 0.05}
}

// Check refuses prices that would give no sensible sum.
func (p Prices) Check() error {
	const largest = 1e12
	for _, value := range []float64{p.ScansPerDay, p.MillionRequests, p.GBMonth, p.CoreHour} {
		if math.IsNaN(value) || value < 0 || value > largest {
			return failure.Usagef("prices and scans a day must be from 0 to %g, not %g", largest, value)
		}
	}
	return nil
}

// apply prices a table's estimates. The compactions are taken to have kept this many cores busy.
func (p Prices) apply(t *Table, cores int64) {
	saved := &t.Estimates
	requests := float64(saved.Requests) / 1e6 * p.MillionRequests
	waiting := float64(saved.Files) * FileOpenTime.Hours() * p.CoreHour
	storage := float64(saved.StorageBytes) / units.GB * p.GBMonth
	saved.DollarsPerMonth = (requests+waiting)*p.ScansPerDay*daysPerMonth + storage

	coreHours := t.Seconds / time.Hour.Seconds() * float64(cores)
	saved.DollarsSpent = coreHours*p.CoreHour + float64(t.FilesRemoved)/1e6*p.MillionRequests
}
