package delta

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/deletes"
)

// vectorFileVersion is the first byte of a file of deletion vectors.
const vectorFileVersion = 1

// carrier keeps rewrites alive when other writers delete rows of their inputs, by giving the outputs deletion vectors.
type carrier struct {
	claims   *claims
	rewrites []table.Rewrite
	deletes  *deletes.Carrier
	// inputs holds, by the path part of a fileKey, the inputs of the units that a commit has touched.
	inputs  map[uint64]*carriedInput
	touched map[int][]*carriedInput

	// vectors gives the stored vector of each output, or nil for an output without deleted rows.
	vectors map[*deletes.Carried][]*vector
	// written are the files of vectors that may exist, and needed those of the newest draft.
	written []string
	needed  map[string]bool
	// rows counts the deleted rows in the newest draft.
	rows int64
}

type carriedInput struct {
	unit    int
	planned fileAction
	// current is the add action in force, or nil if the file has left the table.
	current *fileAction
	changed bool
}

func newCarrier(c *claims, rewrites []table.Rewrite) *carrier {
	return &carrier{
		claims:   c,
		rewrites: rewrites,
		deletes:  deletes.NewCarrier(c.table.store),
		inputs:   map[uint64]*carriedInput{},
		touched:  map[int][]*carriedInput{},
		vectors:  map[*deletes.Carried][]*vector{},
	}
}

// accepts reports whether a unit may survive a change to its inputs. A nil carrier accepts none.
func (c *carrier) accepts(unit int) bool {
	return c != nil && c.rewrites[unit].KeepsOrder() && c.claims.base.writesVectors()
}

func (d *definition) writesVectors() bool {
	return d.supports("deletionVectors") && d.enabled("delta.enableDeletionVectors")
}

// follow applies a commit to the inputs that it touches. It loses the units for which it does more than delete rows.
func (c *carrier) follow(ctx context.Context, won *commit, reason string) error {
	actions := map[*carriedInput][]fileAction{}
	err := c.claims.table.readJSON(ctx, won.file, false, func(b *block) error {
		for i := range b.files {
			input, err := c.inputOf(&b.files[i])
			if err != nil {
				return err
			}
			if input != nil {
				actions[input] = append(actions[input], b.files[i])
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for input, list := range actions {
		if !c.apply(input, list) {
			c.claims.lost[input.unit] = reason
		}
	}
	return nil
}

// inputOf returns the input of an open unit that an action is about, or nil.
func (c *carrier) inputOf(a *fileAction) (*carriedInput, error) {
	t := c.claims.table
	key := t.keyOf(a).path
	found, isInput := c.claims.inputs[key]
	unit := int(found)
	if !isInput || !c.claims.open(unit) {
		return nil, nil
	}
	if c.touched[unit] != nil {
		return c.inputs[key], nil
	}
	err := t.eachInput(c.rewrites[unit:unit+1], func(_ int, planned *fileAction) error {
		input := &carriedInput{unit: unit, planned: *planned}
		input.current = &input.planned
		c.inputs[t.keyOf(planned).path] = input
		c.touched[unit] = append(c.touched[unit], input)
		return nil
	})
	return c.inputs[key], err
}

// apply takes in one commit's actions on an input. It reports whether
// they are a change of data that removes the file, or gives it another vector.
func (c *carrier) apply(input *carriedInput, actions []fileAction) bool {
	t := c.claims.table
	removes := slices.DeleteFunc(slices.Clone(actions), func(a fileAction) bool { return !a.remove })
	adds := slices.DeleteFunc(actions, func(a fileAction) bool { return a.remove })
	if input.current == nil || len(removes) != 1 || len(adds) > 1 {
		return false
	}
	removed := t.keyOf(&removes[0])
	if !removes[0].dataChange || removed != t.keyOf(input.current) {
		return false
	}
	input.changed = true
	if len(adds) == 0 {
		input.current = nil
		return true
	}
	input.current = &adds[0]
	return t.keyOf(input.current) != removed && c.sameFile(&input.planned, input.current)
}

// sameFile compares all that the outputs' rows depend on, apart from the vector.
func (c *carrier) sameFile(a, b *fileAction) bool {
	partitions := c.claims.base.partitions
	samePartition := partitions.find(partitions.keyOf(a)).Partition == partitions.find(partitions.keyOf(b)).Partition
	return samePartition && a.size == b.size &&
		reflect.DeepEqual(a.extras().baseRowID, b.extras().baseRowID) &&
		reflect.DeepEqual(a.extras().rowCommit, b.extras().rowCommit)
}

// carry writes the vectors that the open units' outputs need, and returns them by the output's path.
// It loses the units whose deletes cannot be translated.
func (c *carrier) carry(ctx context.Context) (map[string]*vector, error) {
	changes := map[*table.Rewrite]map[int]deletes.Change{}
	for unit, inputs := range c.touched {
		if !c.claims.open(unit) {
			continue
		}
		changed, err := c.changesOf(inputs)
		if err != nil {
			return nil, err
		}
		changes[&c.rewrites[unit]] = changed
	}
	carried, err := c.deletes.Carry(ctx, changes)
	if err != nil {
		return nil, err
	}
	kept := map[*table.Rewrite]*deletes.Carried{}
	for unit := range c.touched {
		rewrite := &c.rewrites[unit]
		switch result := carried[rewrite]; {
		case result == nil:
		case result.Lost != nil:
			c.claims.lost[unit] = "another writer deleted rows of its files, and " + result.Lost.Error()
		default:
			kept[rewrite] = result
		}
	}
	if err := c.writeVectors(ctx, slices.Collect(maps.Values(kept))); err != nil {
		return nil, err
	}
	return c.listVectors(ctx, kept)
}

func (c *carrier) changesOf(inputs []*carriedInput) (map[int]deletes.Change, error) {
	t := c.claims.table
	changes := map[int]deletes.Change{}
	for i, input := range inputs {
		if !input.changed {
			continue
		}
		change := deletes.Change{Gone: input.current == nil}
		if !change.Gone && input.current.extras().vector != nil {
			deleted, err := t.deleteOf(input.current.extras().vector)
			if err != nil {
				return nil, t.badVector(input.current, err)
			}
			change.Deletes = []*table.Delete{&deleted}
		}
		changes[i] = change
	}
	return changes, nil
}

// current returns a unit with its inputs as the table now lists them, which is how they must be removed.
func (c *carrier) current(unit int) table.Rewrite {
	rewrite := c.rewrites[unit]
	if c.touched[unit] == nil {
		return rewrite
	}
	rewrite.Sources = nil
	rewrite.Removed = nil
	for i, input := range c.touched[unit] {
		if input.current == nil {
			continue
		}
		file := c.rewrites[unit].Removed[i]
		file.Handle = handleOf(input.current)
		file.Deletes = nil
		if input.current.extras().vector != nil {
			file.Deletes = []*table.Delete{{Kind: table.DeletionVector}}
		}
		rewrite.Removed = append(rewrite.Removed, file)
	}
	return rewrite
}

// finish deletes the files of vectors that certainly no commit refers to. What it cannot delete is left for vacuum.
func (c *carrier) finish(ctx context.Context, committed bool, err error) {
	mayHaveLanded := committed || errors.Is(err, table.ErrOutcomeUnknown)
	unused := slices.DeleteFunc(c.written, func(path string) bool { return mayHaveLanded && c.needed[path] })
	if len(unused) == 0 {
		return
	}
	ctx, release := interrupt.WithGrace(ctx)
	defer release()
	c.claims.table.store.Delete(ctx, unused)
}
