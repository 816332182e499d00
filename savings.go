package desilt

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/report"
	"github.com/desilt/desilt/internal/diagnose/savings"
	"github.com/desilt/desilt/internal/table"
)

// DefaultSavingsPeriod is how far Savings looks back unless it is told.
const DefaultSavingsPeriod = 30 * units.Day

// SavingsOptions are the options of Savings.
type SavingsOptions struct {
	Access
	// Since is how far to look back.
	Since time.Duration
	// Prices are DefaultPrices if nil.
	Prices *Prices
	// Cores and Spark describe the cluster whose read tasks are counted, as for Health.
	Cores int64
	Spark map[string]string
}

// Prices turn savings into dollars.
type Prices struct {
	// ScansPerDay is how often each table is read in full.
	ScansPerDay float64 `json:"scans_per_day"`
	// MillionRequests is the price of a million GETs.
	MillionRequests float64 `json:"million_requests"`
	// GBMonth is the price of storing a gigabyte for a month.
	GBMonth float64 `json:"gb_month"`
	// CoreHour is the price of one core for an hour.
	CoreHour float64 `json:"core_hour"`
}

// DefaultPrices are round figures of the order of the large clouds' list prices.
func DefaultPrices() Prices { return Prices(savings.DefaultPrices()) }

// SavingsResult is what Desilt's compactions did in a period, in the whole lake and in each table.
type SavingsResult struct {
	Since time.Time `json:"since"`
	CompactionWork
	Estimates SavingsEstimates `json:"estimates"`
	Prices    Prices           `json:"prices"`
	// Tables come in order of the files removed, the most first.
	Tables   []TableSavings `json:"tables"`
	Failures []TableFailure `json:"failures"`

	page report.Savings
}

// CompactionWork is what the tables' commits record.
type CompactionWork struct {
	Runs int64 `json:"runs"`
	// RunsUndone were taken back. They count in BytesRewritten and Seconds, but not in the files.
	RunsUndone int64 `json:"runs_undone"`
	// RunsUntimed did not record their time, so Seconds leaves them out.
	RunsUntimed    int64   `json:"runs_untimed"`
	FilesRemoved   int64   `json:"files_removed"`
	FilesAdded     int64   `json:"files_added"`
	BytesRewritten int64   `json:"bytes_rewritten"`
	Seconds        float64 `json:"seconds"`
}

// SavingsEstimates compare today's table with the one that it would be without the period's compactions.
type SavingsEstimates struct {
	// Files, ReadTasks and Requests are saved in each full scan.
	Files     int64 `json:"files"`
	ReadTasks int64 `json:"read_tasks"`
	Requests  int64 `json:"requests"`
	// StorageBytes are saved once the replaced files are vacuumed.
	StorageBytes    int64   `json:"storage_bytes"`
	DollarsPerMonth float64 `json:"dollars_per_month"`
	// DollarsSpent is what the compactions cost, once.
	DollarsSpent float64 `json:"dollars_spent"`
}

// TableSavings is one table's part of a SavingsResult.
type TableSavings struct {
	Table string `json:"table"`
	CompactionWork
	// Files is the number of live files today.
	Files     int64            `json:"files"`
	Estimates SavingsEstimates `json:"estimates"`
	// Timeline is oldest first.
	Timeline []FileCount `json:"timeline"`
	Notes    []string    `json:"notes,omitempty"`
}

// FileCount is the number of a table's files just after a commit.
type FileCount struct {
	Time  time.Time `json:"time"`
	Files int64     `json:"files"`
	// Compaction is set if the commit was one of Desilt's compactions.
	Compaction bool `json:"compaction,omitempty"`
}

// WriteHTML writes a page that draws each table's files over time, with the compactions marked.
func (r *SavingsResult) WriteHTML(w io.Writer) error { return report.WriteSavings(w, r.page) }

// Savings reads Desilt's own commits from every table under the roots, and estimates what they save.
// A table that cannot be read does not stop the rest: the result then comes with ErrPartial.
func Savings(ctx context.Context, roots []string, options SavingsOptions) (*SavingsResult, error) {
	now := time.Now().UTC()
	request, err := options.request(now)
	if err != nil {
		return nil, err
	}
	measure := func(ctx context.Context, t table.Table) (*savings.Table, error) {
		return savings.Measure(ctx, t, request)
	}
	search := &tableSearch[*savings.Table]{access: options.Access, read: measure}
	if err := search.run(ctx, roots); err != nil {
		return nil, err
	}
	result := savingsResult(report.Savings{
		Roots:    redactAll(roots),
		Since:    request.Since,
		Time:     now,
		Prices:   request.Prices,
		Tables:   search.tables,
		Failures: search.failures,
	})
	return result, cmp.Or(ctx.Err(), search.err())
}

func (o SavingsOptions) request(now time.Time) (savings.Request, error) {
	if o.Since < 0 {
		return savings.Request{}, failure.Usagef("the period must not be negative; write it like 30d")
	}
	measuring, err := HealthOptions{Access: o.Access, Cores: o.Cores, Spark: o.Spark}.survey()
	if err != nil {
		return savings.Request{}, err
	}
	request := savings.Request{
		Since:  now.Add(-cmp.Or(o.Since, DefaultSavingsPeriod)),
		Spark:  measuring.Spark,
		Prices: savings.DefaultPrices(),
	}
	if o.Prices != nil {
		request.Prices = savings.Prices(*o.Prices)
	}
	return request, request.Prices.Check()
}

func savingsResult(page report.Savings) *SavingsResult {
	slices.SortFunc(page.Tables, func(a, b *savings.Table) int {
		return cmp.Or(cmp.Compare(b.FilesRemoved, a.FilesRemoved), strings.Compare(a.Name, b.Name))
	})
	result := &SavingsResult{
		Since:    page.Since,
		Prices:   Prices(page.Prices),
		Tables:   []TableSavings{},
		Failures: publicFailures(page.Failures),
	}
	for _, account := range page.Tables {
		page.Add(account.Work)
		page.Estimates.Add(account.Estimates)
		result.Tables = append(result.Tables, tableSavings(account))
	}
	result.CompactionWork = CompactionWork(page.Work)
	result.Estimates = SavingsEstimates(page.Estimates)
	result.page = page
	return result
}

func tableSavings(account *savings.Table) TableSavings {
	timeline := make([]FileCount, len(account.Timeline))
	for i, point := range account.Timeline {
		timeline[i] = FileCount(point)
	}
	return TableSavings{
		Table:          account.Name,
		CompactionWork: CompactionWork(account.Work),
		Files:          account.Files,
		Estimates:      SavingsEstimates(account.Estimates),
		Timeline:       timeline,
		Notes:          account.Notes,
	}
}
