package delta

import (
	"context"
	"fmt"
	"slices"

	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/parquet/writer"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const parsedPartitionName = "partitionValues_parsed"

// checkpointFields returns the columns of a new checkpoint.
func (s *snapshot) checkpointFields(ctx context.Context) ([]schema.Field, error) {
	add := addField
	add.Fields = slices.Clone(add.Fields)
	if s.enabled("delta.checkpoint.writeStatsAsStruct") {
		if s.disabled("delta.checkpoint.writeStatsAsJson") {
			add.Fields = slices.DeleteFunc(add.Fields, func(f schema.Field) bool { return f.Name == "stats" })
		}
		zoneUnknown, err := s.hasPartitionInUnknownZone(ctx)
		if err != nil {
			return nil, err
		}
		// A guessed instant would shift what readers see. Without the column, they parse the text as before.
		if len(s.partitionColumns) > 0 && !zoneUnknown {
			add.Fields = append(add.Fields, s.parsedPartitionField()...)
		}
		add.Fields = append(add.Fields, s.parsedStatsField()...)
	}
	return slices.Concat(stateFields, []schema.Field{add, removeField}), nil
}

func (s *snapshot) hasPartitionInUnknownZone(ctx context.Context) (found bool, err error) {
	if !s.partitions.zoned {
		return false, nil
	}
	builder := s.newFileBuilder(table.Scan{})
	err = s.replay(ctx, needs{paths: true}, func(a *fileAction) error {
		builder.locate(a)
		found = found || builder.last.zoneUnknown
		return nil
	})
	return found, err
}

func (s *snapshot) parsedPartitionField() []schema.Field {
	var fields []schema.Field
	for _, c := range s.partitionColumns {
		fields = append(fields, schema.Field{Name: c.StoredName(), Type: c.Type})
	}
	return structOf(parsedPartitionName, fields)
}

func (s *snapshot) parsedStatsField() []schema.Field {
	var bounds, counts []schema.Field
	for _, c := range s.statsColumns(table.Order{}) {
		counts = withColumn(counts, c.stored, schema.SparkTypes["long"])
		if bounded(&c.field.Type) {
			bounds = withColumn(bounds, c.stored, c.field.Type)
		}
	}
	stats := structOf(parsedStatsName, typed("long", "numRecords"), structOf("minValues", bounds),
		structOf("maxValues", bounds), structOf("nullCount", counts), typed("boolean", "tightBounds"))
	return prune(stats, func(*schema.Field) bool { return true })
}

// withColumn adds a column to a schema. The columns of a struct must come together.
func withColumn(fields []schema.Field, path []string, typ schema.Type) []schema.Field {
	if len(path) == 1 {
		return append(fields, schema.Field{Name: path[0], Type: typ})
	}
	if len(fields) == 0 || fields[len(fields)-1].Name != path[0] {
		fields = append(fields, structOf(path[0])...)
	}
	last := &fields[len(fields)-1]
	last.Fields = withColumn(last.Fields, path[1:], typ)
	return fields
}

// encoder turns actions into the rows of a checkpoint.
type encoder struct {
	root    *node
	out     *writer.Writer
	builder *fileBuilder
	rows    int
	// filled is the number of rows that each top-level column has. The rest are null.
	filled []int
}

func (s *snapshot) newEncoder(fields []schema.Field, out *writer.Writer) *encoder {
	return &encoder{
		root:    newTree(fields),
		out:     out,
		builder: s.newFileBuilder(table.Scan{}),
		filled:  make([]int, len(fields)),
	}
}

// startRow returns the column that the caller must give one value.
func (e *encoder) startRow(name string) *node {
	i := slices.IndexFunc(e.root.children, func(n *node) bool { return n.Name == name })
	e.root.children[i].padTo(e.rows, &e.filled[i])
	e.filled[i] = e.rows + 1
	e.rows++
	return e.root.children[i]
}

func (e *encoder) endRow() error {
	if e.rows < batchRows {
		return nil
	}
	return e.flush()
}

func (e *encoder) flush() error {
	for i, n := range e.root.children {
		n.padTo(e.rows, &e.filled[i])
	}
	vectors := make([]*column.Vector, len(e.root.leaves))
	for i, l := range e.root.leaves {
		vectors[i] = &l.Vector
	}
	err := e.out.Write(vectors, e.rows)
	e.root.reset()
	e.rows = 0
	clear(e.filled)
	return err
}

func (e *encoder) putAction(name string, action any) error {
	e.startRow(name).putJSON(string(marshal(action)))
	return e.endRow()
}

func (e *encoder) putFile(a *fileAction) error {
	name := addField.Name
	rare := a.extras()
	if a.remove {
		name = removeField.Name
	}
	for _, n := range e.startRow(name).children {
		switch n.Name {
		case "path":
			n.putText(a.path)
		case "partitionValues":
			n.putJSON(a.partition)
		case "size":
			if a.size < 0 {
				n.putNull()
			} else {
				n.putLong(&a.size)
			}
		case "modificationTime", "deletionTimestamp":
			n.putLong(&a.time)
		case "dataChange":
			n.putValue(0, false)
		case "extendedFileMetadata":
			n.putValue(0, a.size >= 0 && (a.partition != "{}" || len(e.builder.partitionColumns) == 0))
		case "stats":
			n.putText(a.stats)
		case parsedStatsName:
			n.putJSON(a.stats)
		case parsedPartitionName:
			if err := e.putPartition(n, a); err != nil {
				return err
			}
		default:
			rare.put(n)
		}
	}
	return e.endRow()
}

func (r *rareFields) put(n *node) {
	switch {
	case n.Name == "tags":
		n.putJSON(r.tags)
	case n.Name == "clusteringProvider":
		n.putText(r.provider)
	case n.Name == "baseRowId":
		n.putLong(r.baseRowID)
	case n.Name == "defaultRowCommitVersion":
		n.putLong(r.rowCommit)
	case r.vector != nil:
		n.putJSON(string(marshal(r.vector)))
	default:
		n.putNull()
	}
}

func (e *encoder) putPartition(n *node, a *fileAction) error {
	e.builder.locate(a)
	if e.builder.last.problem != "" {
		return fmt.Errorf("the file %s cannot be recorded, because %s", a.path, e.builder.last.problem)
	}
	for i, child := range n.children {
		child.putValue(0, e.builder.last.Values[i])
	}
	return nil
}
