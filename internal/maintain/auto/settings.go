package auto

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/sql/predicate"
	"github.com/desilt/desilt/internal/sql/statement"
	"github.com/desilt/desilt/internal/table"
)

// Settings are the auto section of the configuration file.
type Settings struct {
	Roots            []string
	Every            units.Duration
	Budget           Budget
	Listen           string
	Include, Exclude []string
	// InPlace names each plain folder whose files may be swapped.
	InPlace []string `yaml:"in-place"`
	Rule    `         yaml:",inline"`
	// Rules apply in order, and a later one overrides an earlier one.
	Rules []TableRule
}

// TableRule is a Rule for the tables that match a pattern.
type TableRule struct {
	Match string
	Rule  `       yaml:",inline"`
}

// Rule says how tables are maintained. What it leaves unset is inherited.
type Rule struct {
	MaxSmallFiles *int            `yaml:"max-small-files"`
	SettleAfter   *units.Duration `yaml:"settle-after"`
	TargetSize    *units.Size     `yaml:"target-size"`
	Order         *string
	// Where is a SQL condition that selects the partitions to compact. Empty selects all.
	Where        *string
	BesideMerges *bool           `yaml:"beside-merges"`
	VacuumEvery  *units.Duration `yaml:"vacuum-every"`
	Retain       *units.Duration
	MinFileAge   *units.Duration `yaml:"min-file-age"`
	// Skip adds to the actions that are already skipped.
	Skip []Action
}

// The defaults.
const (
	DefaultEvery         = time.Minute
	DefaultMaxSmallFiles = 100
	DefaultSettleAfter   = time.Hour
	// DefaultServiceTime keeps a backlog from starving the tables that are being written.
	DefaultServiceTime = 10 * time.Minute
)

// tableConfig is the result of all the rules that match one table.
type tableConfig struct {
	policy
	layout                          plan.Policy
	where                           string
	besideMerges                    bool
	vacuumEvery, retain, minFileAge time.Duration
	skip                            []Action
}

var defaultConfig = tableConfig{
	policy:      policy{DefaultMaxSmallFiles, DefaultSettleAfter},
	vacuumEvery: units.Day,
	minFileAge:  units.Day,
}

// with returns the configuration as a rule changes it.
func (t tableConfig) with(r *Rule) (_ tableConfig, err error) {
	overlay(&t.maxSmall, r.MaxSmallFiles)
	overlay((*units.Duration)(&t.settleAfter), r.SettleAfter)
	overlay((*units.Size)(&t.layout.TargetSize), r.TargetSize)
	overlay(&t.where, r.Where)
	overlay(&t.besideMerges, r.BesideMerges)
	overlay((*units.Duration)(&t.vacuumEvery), r.VacuumEvery)
	overlay((*units.Duration)(&t.retain), r.Retain)
	overlay((*units.Duration)(&t.minFileAge), r.MinFileAge)
	t.skip = slices.Concat(t.skip, r.Skip)
	if r.Order != nil && strings.EqualFold(*r.Order, string(table.Auto)) {
		t.layout.Order = table.Order{Curve: table.Auto}
	} else if r.Order != nil {
		t.layout.Order, err = statement.ParseOrder(*r.Order)
	}
	return t, cmp.Or(err, t.check())
}

func overlay[T any](target, value *T) {
	if value != nil {
		*target = *value
	}
}

func (t *tableConfig) check() error {
	for _, action := range t.skip {
		if !slices.Contains([]Action{Compact, Cluster, Checkpoint, Analyze, Vacuum}, action) {
			return fmt.Errorf("cannot skip %q; the actions are compact, cluster, checkpoint, analyze and vacuum", action)
		}
	}
	switch {
	case t.maxSmall < 1:
		return fmt.Errorf("max-small-files is %d; it must be at least 1", t.maxSmall)
	case t.settleAfter < 0 || t.settleAfter > 365*units.Day:
		return fmt.Errorf("settle-after is %s; it must be from 0s to 365d", units.FormatDuration(t.settleAfter))
	}
	return cmp.Or(units.CheckFileSize("target-size", t.layout.TargetSize), predicate.CheckSyntax(t.where))
}

func (t *tableConfig) skips(action Action) bool { return slices.Contains(t.skip, action) }
