package delta

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

// settable are Delta's properties that ask nothing new of readers, each with
// the function that spells a value so that other engines can read it.
var settable = map[string]table.Speller{
	"delta.autoOptimize.autoCompact":   table.SpellSwitch,
	"delta.autoOptimize.optimizeWrite": table.SpellSwitch,
	"delta.enableExpiredLogCleanup":    table.SpellSwitch,
	targetSizeProperty:                 spellSize,
	fileRetentionProperty:              spellInterval,
	logRetentionProperty:               spellInterval,
}

var (
	sparkInterval = lazyregexp.New(`^(?:interval )?(\d+ (?:week|day|hour|minute|second)s?)$`)
	sparkSize     = lazyregexp.New(`^\d+(?:[kmgt]b?)?$`)
)

// CheckProperties implements table.Logged.
func (t *Table) CheckProperties(properties map[string]string) error {
	_, err := t.spellProperties(properties)
	return err
}

// SetProperties implements table.Logged.
func (t *Table) SetProperties(ctx context.Context, properties map[string]string) (table.Outcome, error) {
	changes, err := t.spellProperties(properties)
	if err != nil {
		return table.Outcome{}, err
	}
	version, err := t.commit(ctx, t.refresh, func(s *snapshot) (*draft, error) {
		if err := s.Permit(ctx, table.Configure); err != nil {
			return nil, err
		}
		changed := s.metadata.with(changes)
		if maps.Equal(changed.Configuration, s.metadata.Configuration) {
			return nil, nil
		}
		parameters := map[string]string{"properties": string(marshal(changes))}
		info := commitInfo{
			Operation:      "SET TBLPROPERTIES",
			Parameters:     parameters,
			IsolationLevel: "Serializable",
			IsBlindAppend:  true,
		}
		return &draft{header: header{metadata: changed}, info: info}, nil
	})
	return outcomeOf(version), err
}

// with returns a copy that has more properties, and no nulls where readers expect collections.
func (m metadata) with(properties map[string]string) *metadata {
	merged := map[string]string{}
	maps.Copy(merged, m.Configuration)
	maps.Copy(merged, properties)
	m.Configuration = merged
	m.PartitionColumns = append([]string{}, m.PartitionColumns...)
	if m.Format.Options == nil {
		m.Format.Options = map[string]string{}
	}
	return &m
}

func (t *Table) spellProperties(properties map[string]string) (map[string]string, error) {
	spellers := maps.Clone(settable)
	maps.Copy(spellers, table.OwnProperties)
	known := slices.Sorted(maps.Keys(spellers))
	changes := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, key) })
		if i < 0 {
			return nil, failure.Refusef("cannot set %s on %s; use the engine that writes the table, or choose from %s",
				key, t.location, strings.Join(known, ", "))
		}
		value, err := spellers[known[i]](strings.ToLower(strings.TrimSpace(properties[key])))
		if err != nil {
			return nil, failure.Usagef("cannot set %s on %s: %w", known[i], t.location, err)
		}
		changes[known[i]] = value
	}
	return changes, nil
}

func spellSize(text string) (string, error) {
	size, err := units.ParseSize(text)
	if err == nil && size == 0 {
		err = fmt.Errorf("%q is too small for a file", text)
	}
	if sparkSize.MatchString(text) {
		return text, err
	}
	return strconv.FormatInt(size, 10), err
}

func spellInterval(text string) (string, error) {
	span, err := units.ParseDuration(text)
	if match := sparkInterval.FindStringSubmatch(text); match != nil {
		return "interval " + match[1], err
	}
	switch {
	case span%units.Day == 0:
		return fmt.Sprintf("interval %d days", span/units.Day), err
	case span%time.Hour == 0:
		return fmt.Sprintf("interval %d hours", span/time.Hour), err
	}
	return fmt.Sprintf("interval %d seconds", (span+time.Second-1)/time.Second), err
}
