package deletes

import (
	"cmp"
	"slices"
	"sort"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/table"
)

// An index knows delete files by number. The files of a run are numbered in their order, so those that apply to a
// data file are one span of numbers. A file that is in no run is like a run of its own.

// span is the files of a run from first on. The run's numbers go from start up to end.
type span struct {
	start, first, end int32
	// salt is added to the words of the run's keys, so that a key which many runs have is in as many buckets.
	// It is 0 for all files that are in no run, or a row would be looked up once for each of them.
	salt uint64
}

// runKey is a run, or the path of a file that is in none, and the way that the keys are read.
type runKey struct {
	run     *table.DeleteRun
	path    string
	columns *parquet.Projection
}

// numbering gives each run its numbers.
type numbering struct {
	starts map[runKey]int32
	count  int32
}

func (n *numbering) spanOf(d *table.Delete, columns *parquet.Projection) span {
	key := runKey{d.Run, d.Path, columns}
	length := int32(d.First + len(filesOf(d)))
	start, known := n.starts[key]
	if !known {
		if n.starts == nil {
			n.starts = map[runKey]int32{}
		}
		start = n.count
		n.starts[key] = start
		n.count += length
	}
	s := span{start: start, first: start + int32(d.First), end: start + length}
	if d.Run != nil {
		s.salt = uint64(start+1) * goldenRatio * neighbours
	}
	return s
}

// filesOf returns the delete files that d stands for.
func filesOf(d *table.Delete) []*table.Delete {
	if d.Run == nil {
		return []*table.Delete{d}
	}
	return d.Run.Files[d.First:]
}

// numberedFile is a delete file to read. Its own number is the first of its span.
type numberedFile struct {
	*table.Delete
	span span
}

// appendNumbered appends files, which are the first ones of a span.
func appendNumbered(numbered []numberedFile, files []*table.Delete, s span) []numberedFile {
	for _, file := range files {
		numbered = append(numbered, numberedFile{file, s})
		s.first++
	}
	return numbered
}

// spanSet is spans with one salt, in order.
type spanSet []span

func bySalt(spans []span) (sets []spanSet) {
	slices.SortFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.salt, b.salt), cmp.Compare(a.first, b.first))
	})
	for i, s := range spans {
		if i == 0 || s.salt != spans[i-1].salt {
			sets = append(sets, nil)
		}
		sets[len(sets)-1] = append(sets[len(sets)-1], s)
	}
	return sets
}

func (set spanSet) has(number int32) bool {
	at := sort.Search(len(set), func(i int) bool { return set[i].end > number })
	return at < len(set) && set[at].first <= number
}
