package writer

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
)

// valuesPerRepeat is how rare repeats must be. Each costs its raw size, and slows the work on the block down.
const valuesPerRepeat = 48

// passage follows the values that pass through an input's dictionary from its first entry to its last.
// Arrow's writers give a column of distinct values a dictionary all the same. Its compressed block is then the values
// in order, but for a few repeats. They may come in many vectors.
type passage struct {
	// stamp is the dictionary's, or 0 if no passage is under way.
	stamp uint64
	// passed counts the entries so far.
	passed int
	// repeats are where values that the dictionary has earlier would stand in its raw bytes.
	repeats []codec.Insertion
}

func (p *passage) underWay() bool { return p.stamp != 0 }

// values counts the entries and the repeats so far.
func (p *passage) values() int { return p.passed + len(p.repeats) }

func (p *passage) stop() { p.stamp = 0 }

// follow takes the column's next values, which have a dictionary. It reports whether a passage ends with them.
func (p *passage) follow(v *column.Vector, c codec.Codec) bool {
	if !p.underWay() || v.Values.Stamp != p.stamp {
		*p = passage{stamp: v.Values.Stamp, repeats: p.repeats[:0]}
	}
	allowed := 0
	// In Zstandard, numbers are compressed afresh sooner than a block is changed.
	if c == format.Snappy || v.Values.Width == 0 {
		allowed = v.Values.Len() / valuesPerRepeat
	}
	followed := p.pass(v, allowed)
	if followed && p.passed < v.Values.Len() {
		return false
	}
	p.stop()
	return followed
}

// pass reports false if v skips an entry, or if there are more repeats than allowed.
func (p *passage) pass(v *column.Vector, allowed int) bool {
	if column.CountsFrom(v.Index, p.passed) {
		p.passed += len(v.Index)
		return true
	}
	for _, at := range v.Index {
		if int(at) == p.passed {
			p.passed++
			continue
		}
		if int(at) > p.passed || len(p.repeats) >= allowed {
			return false
		}
		before := v.Values.Slice(0, p.passed)
		repeated := v.Values.Slice(int(at), int(at)+1)
		p.repeats = append(p.repeats, codec.Insertion{At: len(before.Plain()), Size: len(repeated.Plain())})
	}
	return true
}
