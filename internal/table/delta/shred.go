package delta

import (
	"encoding/binary"

	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

var zeroLevels [batchRows]uint8

// padTo appends rows in which the top-level field n is null, until it has that many.
func (n *node) padTo(rows int, have *int) {
	if missing := rows - *have; missing > 0 {
		nulls := column.Vector{Entries: missing, Rep: zeroLevels[:missing], Def: zeroLevels[:missing]}
		for _, l := range n.leaves {
			l.AppendLevels(&nulls)
		}
		*have = rows
	}
}

func (n *node) putEmpty(rep, def uint8) {
	for _, l := range n.leaves {
		l.AppendNull(rep, def)
	}
}

func (n *node) putNull() { n.putEmpty(0, n.def-1) }

// putText takes the empty string for null.
func (n *node) putText(text string) {
	if text == "" {
		n.putNull()
		return
	}
	n.scratch = append(n.scratch[:0], text...)
	n.leaves[0].AppendValue(0, n.scratch)
}

func (n *node) putLong(value *int64) {
	if value == nil {
		n.putNull()
		return
	}
	n.scratch = binary.LittleEndian.AppendUint64(n.scratch[:0], uint64(*value))
	n.leaves[0].AppendValue(0, n.scratch)
}

func (n *node) putValue(rep uint8, value schema.Value) {
	if value == nil {
		n.putEmpty(rep, n.def-1)
		return
	}
	n.scratch = n.Encode(n.scratch[:0], value)
	n.leaves[0].AppendValue(rep, n.scratch)
}

// putJSON takes the empty string for null.
func (n *node) putJSON(text string) {
	if text == "" {
		n.putNull()
		return
	}
	n.scratch = append(n.scratch[:0], text...)
	n.shred(&scanner{data: n.scratch}, 0)
}

// shred consumes a JSON value. One that does not suit the field becomes null.
func (n *node) shred(s *scanner, rep uint8) {
	switch first := s.peek(); {
	case n.Kind == schema.Struct && first == '{':
		n.shredStruct(s, rep)
	case n.Kind == schema.Map && first == '{' || n.Kind == schema.List && first == '[':
		n.shredItems(s, rep)
	case n.Nested() || first == 'n':
		s.value()
		n.putEmpty(rep, n.def-1)
	case n.Kind == schema.String && first == '"':
		n.leaves[0].AppendValue(rep, s.text())
	default:
		n.putValue(rep, parseBound(&n.Type, s.value()))
	}
}

func (n *node) shredStruct(s *scanner, rep uint8) {
	for name := range s.members() {
		if child := n.child(string(name)); child != nil && !child.written {
			child.shred(s, rep)
			child.written = true
		} else {
			s.value()
		}
	}
	for _, child := range n.children {
		if !child.written {
			child.putEmpty(rep, n.def)
		}
		child.written = false
	}
}

func (n *node) shredItems(s *scanner, rep uint8) {
	next := rep
	if n.Kind == schema.Map {
		for key := range s.entries(true) {
			n.leaves[0].AppendValue(next, key)
			n.children[1].shred(s, next)
			next = n.rep
		}
	} else {
		for range s.items {
			n.children[0].shred(s, next)
			next = n.rep
		}
	}
	if next == rep {
		n.putEmpty(rep, n.def)
	}
}
