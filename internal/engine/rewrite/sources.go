package rewrite

import (
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/deletes"
)

// sourceLog records the inputs of an attempt as their rows pass to the writer.
type sourceLog struct {
	paths   []string
	sources []table.Source
}

func (l *sourceLog) add(in *input) {
	source := table.Source{Rows: in.data.Rows}
	if in.deleted != nil && !in.deleted.IsEmpty() {
		vector, err := deletes.EncodeVector(in.deleted)
		if err != nil {
			return // The log then lacks an input, and proves nothing.
		}
		source.Dropped = vector
		source.DroppedRows = int64(in.deleted.GetCardinality())
	}
	l.paths = append(l.paths, in.Path)
	l.sources = append(l.sources, source)
}

// proven returns the sources if exactly these inputs passed, in this order, and were not sorted afterwards.
func (l *sourceLog) proven(inputs []table.File, order table.Order) []table.Source {
	if order.Curve != "" || len(l.paths) != len(inputs) {
		return nil
	}
	for i, path := range l.paths {
		if inputs[i].Path != path {
			return nil
		}
	}
	return l.sources
}
