package writer

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/desilt/desilt/internal/base/pool"
)

// If each input has a few values of its own, one dictionary for all of them needs more bits for each row, and PLAIN
// needs more still. Only smaller row groups keep the size then. So a row group that is still larger than its input
// files, footers and all, is divided where those begin, into the largest parts that are small enough.

const (
	// Small row groups cost readers time, so division waits for nearly all of the 5% by which an output may grow.
	undividedGrowth = 1.045
	// chunkEntryBytes is about what a footer takes to place a chunk, its indexes and its row group.
	chunkEntryBytes = 40
	// ChunkFooterBytes is about what a file holds in memory for each column of each row group, until it ends.
	ChunkFooterBytes = 2 << 10
	// maxParts keeps a file far from the 32,767 row groups that a footer can number.
	maxParts = 1 << 12
)

// piece is the rows of a row group that come from one row group of an input.
type piece struct {
	firstRow int64
	// fileBytes is their share of the input's whole size.
	fileBytes float64
}

// division is what an encoder has learned from the row groups that it divided.
type division struct {
	// piecesPerPart is what suited the last one, or 0.
	piecesPerPart int
	// groupsToLeave is how many more are not divided, even if they grew.
	groupsToLeave int
}

// NoteInputRows says that the next rows take so many bytes of an input file, and whether they begin a row group there.
// It must be called by whatever emits the first leaf.
func (e *Encoder) NoteInputRows(fileBytes float64, beginGroup bool) {
	row := e.columns[0].pagedRows + int64(e.columns[0].levels.rows)
	if len(e.pieces) == 0 {
		e.pieces = append(e.pieces, piece{})
	}
	if beginGroup && row > e.pieces[len(e.pieces)-1].firstRow {
		e.pieces = append(e.pieces, piece{firstRow: row})
	}
	e.pieces[len(e.pieces)-1].fileBytes += fileBytes
}

// keepInputSize returns the row group, or one in parts that takes its place.
func (e *Encoder) keepInputSize(group *RowGroup, pieces []piece) (*RowGroup, error) {
	if len(pieces) == 0 {
		return group, nil
	}
	limit := allowedSize(group, pieces)
	e.fitBloomFilters(group, limit, leastBloomBytes(group, pieces))
	// Compression is not what division can improve.
	if len(pieces) < 2 || !slices.ContainsFunc(group.chunks, (*encodedChunk).grewRaw) {
		return group, nil
	}
	if e.sizeWithFooter(group) <= limit {
		return group, nil
	}
	if e.division.groupsToLeave > 0 {
		e.division.groupsToLeave--
		return group, nil
	}
	smallest, err := e.smallestDivision(group, pieces, limit)
	if err != nil {
		return nil, err
	}
	if smallest == group {
		e.division = division{groupsToLeave: chunksAfterFailure}
		return group, nil
	}
	group.release()
	return smallest, nil
}

// allowedSize returns what a row group may take. Columns whose size in the inputs is unknown may stay as they are.
func allowedSize(group *RowGroup, pieces []piece) int64 {
	size := int64(undividedGrowth*sumFileBytes(pieces)) + allowedExtraBytes
	for _, chunk := range group.chunks {
		if chunk.inputBytes == 0 {
			size += chunk.size()
		}
	}
	return size
}

// leastBloomBytes returns half of what the inputs took besides their pages, which includes their bloom filters.
func leastBloomBytes(group *RowGroup, pieces []piece) int64 {
	bytes := int64(sumFileBytes(pieces))
	for _, chunk := range group.chunks {
		bytes -= chunk.inputBytes
	}
	return max(0, bytes/2)
}

func sumFileBytes(pieces []piece) (bytes float64) {
	for _, p := range pieces {
		bytes += p.fileBytes
	}
	return bytes
}

func (c *encodedChunk) grewRaw() bool { return c.grew() && c.rawSize() > c.inputRawBytes }

// leastPiecesPerPart keeps the parts so few that their footer takes no more memory than a full row group.
func (e *Encoder) leastPiecesPerPart(pieces int) int {
	parts := min(maxParts, max(1, int(e.options.RowGroupBytes)/ChunkFooterBytes/len(e.columns)))
	least := 1
	for least*parts < pieces {
		least *= 2
	}
	return least
}

// smallestDivision halves the parts until they keep the limit. If none do, it returns the division that comes
// nearest, or the row group itself if that saves little.
func (e *Encoder) smallestDivision(group *RowGroup, pieces []piece, limit int64) (*RowGroup, error) {
	least := e.leastPiecesPerPart(len(pieces))
	perPart := 1 << (bits.Len(uint(len(pieces)-1)) - 1)
	if last := e.division.piecesPerPart; last > 0 {
		perPart = min(perPart, max(least, 2*last))
	}
	best := group
	sizeToBeat := max(limit, int64(float64(group.Size())/allowedGrowth))
	for ; perPart >= least; perPart /= 2 {
		divided, err := e.divide(group, pieces, perPart)
		if errors.Is(err, ErrTooLarge) {
			continue
		}
		if err != nil {
			return nil, err
		}
		size := e.sizeWithFooter(divided)
		if size > sizeToBeat {
			divided.release()
			continue
		}
		if best != group {
			best.release()
		}
		best = divided
		e.division.piecesPerPart = perPart
		if size <= limit {
			break
		}
		sizeToBeat = max(limit, int64((1-minSaving)*float64(size)))
	}
	return best, nil
}

// sizeWithFooter includes a row group's entries in the footer and in the page indexes.
func (e *Encoder) sizeWithFooter(group *RowGroup) int64 {
	var tail fileTail
	size := group.Size()
	for _, part := range group.stored() {
		for leaf, chunk := range part.chunks {
			summary := e.summarize(leaf, chunk, size)
			tail.add(&summary.ColumnMetaData)
			tail.add(&summary.offsets)
			if summary.ranges != nil {
				tail.add(summary.ranges)
			}
			size += chunkEntryBytes
		}
	}
	return size + int64(len(tail.data))
}

// divide encodes the rows again, with so many pieces in each part. It leaves the row group as it is.
func (e *Encoder) divide(group *RowGroup, pieces []piece, perPart int) (*RowGroup, error) {
	divided := &RowGroup{Rows: group.Rows}
	var shares []float64
	allBytes := sumFileBytes(pieces)
	for first := 0; first < len(pieces) && pieces[first].firstRow < group.Rows; first += perPart {
		end := min(first+perPart, len(pieces))
		endRow := group.Rows
		if end < len(pieces) {
			endRow = pieces[end].firstRow
		}
		part := &RowGroup{Rows: endRow - pieces[first].firstRow, chunks: make([]*encodedChunk, len(e.columns))}
		divided.parts = append(divided.parts, part)
		shares = append(shares, sumFileBytes(pieces[first:end])/allBytes)
	}
	err := e.workers.Each(func(leaf int) error {
		return e.divideColumn(leaf, group.chunks[leaf], divided.parts, shares)
	})
	if err != nil {
		return nil, err
	}
	e.fitBloomFilters(divided, allowedSize(group, pieces), leastBloomBytes(group, pieces))
	return divided, nil
}

// divideColumn gives each part its rows of a chunk. shares say how much of the inputs' bytes each part has.
func (e *Encoder) divideColumn(leaf int, chunk *encodedChunk, parts []*RowGroup, shares []float64) error {
	c := e.columns[leaf]
	pages := c.readablePages(chunk)
	defer pool.Put(pages.Data)
	cursor, err := pages.Cursor()
	if err != nil {
		return err
	}
	defer cursor.Close()
	again := c.sibling(strategy{}, &e.options)
	again.plain.bloom.wanted = chunk.bloom != nil
	again.plain.bloom.options = c.plain.bloom.options
	for i, part := range parts {
		smaller, err := again.encodeRows(cursor, part.Rows, &e.options)
		if err != nil {
			return err
		}
		part.chunks[leaf] = smaller
		smaller.inputBytes = int64(shares[i] * float64(chunk.inputBytes))
		// Parts may differ from each other in kind, so what failed for one is tried for the next.
		again.chunksToLeave = 0
		if err := again.shrink(smaller, &e.options); err != nil {
			return err
		}
	}
	return nil
}
