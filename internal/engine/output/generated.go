package output

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// generating computes a table's generated columns before it passes rows on.
type generating struct {
	Sink
	*target
}

// Check returns a function that finds the faults in generated columns that a Sink's Write would, and writes nothing.
func Check(ctx context.Context, write table.Destination) func(columns []*column.Vector, rows int) error {
	g := generating{target: newTarget(ctx, write, write.Info().Schema, nil)}
	return func(columns []*column.Vector, rows int) error {
		_, err := g.fill(columns, rows)
		return err
	}
}

func (g generating) Write(columns []*column.Vector, rows int) error {
	columns, err := g.fill(columns, rows)
	if err != nil {
		return err
	}
	return g.Sink.Write(columns, rows)
}

func (g generating) fill(columns []*column.Vector, rows int) ([]*column.Vector, error) {
	columns = slices.Clone(columns)
	for _, generated := range g.write.Info().Generated {
		if generated.Apply == nil {
			return nil, failure.Usagef("the generated column %s of %s depends on the time zone of Spark's session; "+
				"give the zone that its writers and readers use with --timezone", generated.Name, g.write.Info().Location)
		}
		leaf := g.find([]string{generated.Name})
		filled, err := g.generate(&generated, leaf, columns, rows)
		if err != nil {
			return nil, err
		}
		columns[leaf] = filled
	}
	return columns, nil
}

// generate returns the values of one generated column. A value that a row brought along must be the same.
func (g generating) generate(
	generated *table.PartitionColumn, leaf int, columns []*column.Vector, rows int,
) (*column.Vector, error) {
	sourceLeaf := g.find(generated.Source)
	source := g.leaves[sourceLeaf].Field
	sources := flatReader{vector: columns[sourceLeaf], maxDef: g.leaves[sourceLeaf].MaxDef}
	givens := flatReader{vector: columns[leaf], maxDef: g.leaves[leaf].MaxDef}
	var filled column.Buffer
	filled.Reset(generated.Width(), g.leaves[leaf].MaxDef, 0)
	var encoded []byte
	for range rows {
		var value schema.Value
		encoded = encoded[:0]
		if raw, present := sources.next(); present {
			decoded, _ := source.Decode(raw) // It fails only on a wrong width, which a column cannot hold.
			value = generated.Apply(decoded)
			encoded = generated.Encode(encoded, value)
		}
		if given, present := givens.next(); present && (value == nil || !bytes.Equal(given, encoded)) {
			wrong, _ := generated.Decode(given)
			return nil, fmt.Errorf("a row has %s in the generated column %s, which does not follow from its %s; "+
				"leave the column out with --drop", generated.Format(wrong), generated.Name, source.Name)
		}
		if value == nil {
			filled.AppendNull(0, 0)
		} else {
			filled.AppendValue(0, encoded)
		}
	}
	return &filled.Vector, nil
}

// flatReader walks the rows of a leaf that does not repeat.
type flatReader struct {
	vector     *column.Vector
	maxDef     uint8
	row, value int
}

func (r *flatReader) next() (value []byte, present bool) {
	r.row++
	if r.vector.Def[r.row-1] != r.maxDef {
		return nil, false
	}
	r.value++
	return r.vector.Values.At(r.value - 1), true
}
