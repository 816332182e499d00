package delta

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// claims follows the commits since a plan was made, and records which of its
// units of work they spoil.
type claims struct {
	table *Table
	base  *snapshot
	// checked is the last version that was looked at.
	checked int64
	units   int
	// inputs and outputs give the unit, by the path part of a fileKey.
	inputs, outputs map[uint64]int32
	lost            map[int]string
	// failed gives the cause for the lost units that no other commit spoiled.
	failed map[int]error
	// landed gives the version for units that an earlier call already committed.
	landed map[int]int64
	// unsure holds until a plan from another process is known not to have been committed already.
	unsure bool
	// carrier, if set, takes over the units whose inputs only had rows deleted.
	carrier *carrier
}

// newClaims starts from the version base.
func (t *Table) newClaims(ctx context.Context, base string, units []table.Rewrite) (*claims, error) {
	version, err := parseVersion(base)
	if err != nil {
		return nil, err
	}
	c := &claims{
		table: t, base: t.planned.Load(), checked: version, units: len(units),
		inputs: map[uint64]int32{}, outputs: map[uint64]int32{}, lost: map[int]string{}, landed: map[int]int64{},
		failed: map[int]error{},
	}
	for unit := range units {
		for _, file := range units[unit].Added {
			c.outputs[keyOfName(t.nameOfPath(file.Path)).path] = int32(unit)
		}
	}
	trusted := c.base != nil && c.base.version == version
	unseen := map[fileKey]int{}
	err = t.eachInput(units, func(unit int, a *fileAction) error {
		key := t.keyOf(a)
		if _, taken := c.inputs[key.path]; taken {
			return fmt.Errorf("the plan for %s names %s twice; plan again", t.location, a.path)
		}
		c.inputs[key.path] = int32(unit)
		if !trusted {
			unseen[key] = unit
		}
		return nil
	})
	c.unsure = !trusted
	if err == nil && !trusted {
		err = c.loadBase(ctx, unseen)
	}
	return c, c.explain(err)
}

// claimFiles starts from the snapshot, with one unit of work that depends on all the files.
func (s *snapshot) claimFiles(files []fileAction) *claims {
	c := &claims{
		table: s.table, base: s, checked: s.version, units: 1, inputs: map[uint64]int32{}, lost: map[int]string{},
	}
	for i := range files {
		c.inputs[s.table.keyOf(&files[i]).path] = 0
	}
	return c
}

// loadBase is for plans from another process, which may be for a table that has since been replaced.
func (c *claims) loadBase(ctx context.Context, unseen map[fileKey]int) (err error) {
	c.base, err = c.table.load(ctx, c.checked, nil)
	if err != nil {
		return err
	}
	err = c.base.replay(ctx, needs{paths: true}, func(a *fileAction) error {
		delete(unseen, c.table.keyOf(a))
		return nil
	})
	for _, unit := range unseen {
		c.lost[unit] = fmt.Sprintf("version %d does not hold one of its files", c.checked)
	}
	return err
}

// explain keeps the caller from deleting new files that an earlier call may have committed.
func (c *claims) explain(err error) error {
	switch {
	case errors.Is(err, errGap):
		return failure.Conflictf("%s cannot be checked back to version %d (%w), so %w",
			c.table.location, c.checked, err, table.ErrOutcomeUnknown)
	case err != nil && (c.unsure || len(c.landed) > 0):
		return store.Mark(err, table.ErrOutcomeUnknown)
	}
	return err
}

func (c *claims) open(unit int) bool {
	_, lost := c.lost[unit]
	_, landed := c.landed[unit]
	return !lost && !landed
}

// advance checks every commit up to the snapshot.
func (c *claims) advance(ctx context.Context, s *snapshot) error {
	if s.metadata.ID != c.base.metadata.ID || s.version < c.checked {
		c.loseAll("the table was replaced")
	}
	commits, err := c.table.commitsAfter(ctx, c.checked, s)
	if err != nil {
		return err
	}
	for _, won := range commits {
		if err := c.check(ctx, won); err != nil {
			return err
		}
	}
	c.checked = s.version
	c.unsure = false
	for unit := range c.landed {
		delete(c.lost, unit)
		delete(c.failed, unit)
	}
	return nil
}

func (c *claims) check(ctx context.Context, won *commit) error {
	by := fmt.Sprintf("version %d", won.version)
	if operation := lookupText(won.commitInfo, "operation"); operation != "" {
		by += " (" + operation + ")"
	}
	reclusters := func(d domain) bool { return d.Domain == clusteringDomain && d != c.base.domains[d.Domain] }
	switch {
	case won.protocol != nil && !reflect.DeepEqual(won.protocol, c.base.protocol):
		c.loseAll(by + " changed the table's protocol")
	case won.metadata != nil && !c.base.sameMeaning(won.metadata):
		c.loseAll(by + " changed the table's schema or properties")
	case slices.ContainsFunc(won.domains, reclusters):
		c.loseAll(by + " changed the table's clustering columns")
	}
	reason := by + " changed or removed one of its files"
	mayCarry := false
	for _, key := range won.keys {
		if unit, found := c.outputs[key.path]; found && c.landed[int(unit)] == 0 {
			c.landed[int(unit)] = won.version
		}
		unit, found := c.inputs[key.path]
		switch {
		case !found || !c.open(int(unit)):
		case c.carrier.accepts(int(unit)):
			mayCarry = true
		default:
			c.lost[int(unit)] = reason
		}
	}
	if !mayCarry {
		return nil
	}
	return c.carrier.follow(ctx, won, reason)
}

func (c *claims) loseAll(reason string) {
	for unit := range c.units {
		if c.open(unit) {
			c.lost[unit] = reason
		}
	}
}

// outcome reports on a commit of the given version, which is -1 if none was made.
func (c *claims) outcome(version int64) table.Outcome {
	for _, earlier := range c.landed {
		version = max(version, earlier)
	}
	outcome := outcomeOf(version)
	if len(c.lost) > 0 {
		outcome.Lost = c.lost
		outcome.Failed = c.failed
	}
	return outcome
}

func outcomeOf(version int64) table.Outcome {
	if version < 0 {
		return table.Outcome{}
	}
	return table.Outcome{Version: fmt.Sprint(version)}
}

// sameMeaning ignores comments and identity counters, which every append to some tables rewrites.
func (d *definition) sameMeaning(m *metadata) bool {
	other, err := define(d.protocol, m)
	return err == nil && m.ID == d.metadata.ID &&
		slices.Equal(m.PartitionColumns, d.metadata.PartitionColumns) &&
		maps.Equal(m.Configuration, d.metadata.Configuration) &&
		reflect.DeepEqual(other.fields, d.fields)
}

// commitsAfter returns the commits that follow a version, up to the snapshot.
func (t *Table) commitsAfter(ctx context.Context, version int64, s *snapshot) ([]*commit, error) {
	if version >= s.checkpoint.version {
		return s.tail[min(version, s.version)-s.checkpoint.version:], nil
	}
	l, err := t.listLog(ctx, version+1)
	if err != nil {
		return nil, err
	}
	files, err := t.commitRange(l, version+1, s.version)
	if err != nil {
		return nil, err
	}
	return t.readCommits(ctx, version+1, files, s)
}
