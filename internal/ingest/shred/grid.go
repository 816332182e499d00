package shred

import (
	"encoding/binary"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/parquet/column"
)

// AddGrid appends rows a column at a time, which is much quicker than Add. It returns how many it has appended,
// and stops before any that Add might refuse.
func (s *Shredder) AddGrid(grid *record.Grid) int {
	if !s.bindColumns(grid) {
		return 0
	}
	visit := s.visits
	rows := grid.Rows
	s.beginRows(rows)
	for i, n := range s.columns {
		switch {
		case n.dropped:
		case n.isText && !n.guarded && !n.required:
			rows = s.putTexts(n, grid, i, rows)
		default:
			rows = s.putCells(n, grid, i, rows)
		}
	}
	rows = s.putAbsentColumns(visit, rows)
	if s.size > s.sizeLimit {
		rows = 0
	}
	s.Count += rows
	if rows < grid.Rows {
		s.Truncate(s.Count)
	}
	return rows
}

// bindColumns finds the field of each column. It reports whether all have one of their own.
func (s *Shredder) bindColumns(grid *record.Grid) bool {
	s.visits++
	s.columns = s.columns[:0]
	for i := range grid.Names {
		token := grid.Token(0, i)
		n, err := s.member(s.root, &token)
		if err != nil || n.visit == s.visits {
			return false
		}
		s.columns = append(s.columns, n)
		if !n.dropped {
			n.visit = s.visits
		}
	}
	return true
}

// putAbsentColumns fills the fields that the grid lacks. Like the others here, it returns how many rows it has filled.
func (s *Shredder) putAbsentColumns(visit uint64, rows int) int {
	s.absent = s.absent[:0]
	for _, n := range s.root.children {
		if n.visit != visit {
			s.absent = append(s.absent, n)
		}
	}
	if len(s.absent) == 0 && len(s.labels) == 0 {
		return rows
	}
	for row := range rows {
		for _, n := range s.absent {
			n.visit = 0
		}
		if s.putLabels(visit) != nil || putAllOmitted(s.absent, visit, 0) != nil {
			return row
		}
	}
	return rows
}

// putCells adds a column of any type.
func (s *Shredder) putCells(n *node, grid *record.Grid, i, rows int) int {
	for row := 0; ; row++ {
		if n.shortcut != nil {
			row = s.putPlainCells(n, grid, i, row, rows)
		}
		if row == rows {
			return row
		}
		s.cell[0] = grid.Token(row, i)
		if s.put(n, s.cell[:], 0, 0) != nil {
			return row
		}
	}
}

// putPlainCells adds cells from a row on, for as long as the field's shortcut takes them.
func (s *Shredder) putPlainCells(n *node, grid *record.Grid, i, from, rows int) int {
	const word = 8
	l := &n.leaves[0]
	used := len(l.Values.Data)
	data := column.Extend(&l.Values.Data, (rows-from)*l.width+word)
	levels := column.Extend(&l.Def, rows-from)
	size := 0
	row := from
	for ; row < rows; row++ {
		cell := grid.Cell(row, i)
		if grid.IsNull(cell) {
			if n.required {
				break
			}
			levels[row-from] = 0
			continue
		}
		value, ok := n.shortcut(&s.Parser, cell)
		if !ok {
			break
		}
		levels[row-from] = n.def
		binary.LittleEndian.PutUint64(data[size:], value)
		size += l.width
	}
	l.Entries += row - from
	l.Def = l.Def[:l.Entries]
	l.Values.Data = l.Values.Data[:used+size]
	s.size += int64(size)
	return row
}

// putTexts adds a column of strings that may be null.
func (s *Shredder) putTexts(n *node, grid *record.Grid, i, rows int) int {
	// A value up to this long is copied as one block, which is quicker than calling copy.
	const short = 32
	l := &n.leaves[0]
	values := l.Values
	if len(values.Offsets) == 0 {
		values.Offsets = append(values.Offsets, 0)
	}
	count := len(values.Offsets)
	ends := column.Extend(&values.Offsets, rows)[:0]
	levels := column.Extend(&l.Def, rows)
	data := values.Data[:cap(values.Data)]
	size := len(values.Data)
	row := 0
	for ; row < len(levels); row++ {
		cell := grid.Cell(row, i)
		if grid.IsNull(cell) {
			levels[row] = 0
			continue
		}
		if int64(len(cell)) > s.valueLimit {
			break
		}
		if room := column.LengthPrefix + len(cell) + short; size+room > len(data) {
			data = data[:size]
			column.Extend(&data, room)
			data = data[:cap(data)]
		}
		to := (*[column.LengthPrefix + short]byte)(data[size:])
		binary.LittleEndian.PutUint32(to[:], uint32(len(cell)))
		size += column.LengthPrefix
		if len(cell) <= short && cap(cell) >= short {
			from := (*[short]byte)(cell[:short])
			*(*[16]byte)(to[column.LengthPrefix:]) = [16]byte(from[:])
			*(*[16]byte)(to[column.LengthPrefix+16:]) = [16]byte(from[16:])
		} else {
			copy(data[size:], cell)
		}
		size += len(cell)
		ends = append(ends, uint32(size))
		levels[row] = n.def
	}
	s.size += int64(size - len(values.Data) - column.LengthPrefix*len(ends))
	values.Data = data[:size]
	values.Offsets = values.Offsets[:count+len(ends)]
	l.Entries += row
	l.Def = l.Def[:l.Entries]
	return row
}
