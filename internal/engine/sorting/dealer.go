package sorting

import (
	"sync"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/column"
)

// Dealer hands out rows to several writers, batch after batch.
// While a column has few distinct values, it gives them as ids into one growing dictionary. The writers then only
// translate ids, which is far quicker than looking values up in hash tables that take turns in the processor's cache.
type Dealer struct {
	columns []dealtColumn
}

type dealtColumn struct {
	leaf  *parquet.Leaf
	coder dictionaryCoder
	stamp uint64
	// The batch is in ids while there is a dictionary, and after that in values.
	ids, values heldColumn
	// gatherers are the column's own. Shared ones would each grow to the size of the largest column.
	gatherers *sync.Pool
}

// NewDealer returns a Dealer whose dictionaries take a small part of the memory.
func NewDealer(leaves []parquet.Leaf, memory int) *Dealer {
	d := new(Dealer)
	for i := range leaves {
		leaf := &leaves[i]
		d.columns = append(d.columns, dealtColumn{
			leaf:      leaf,
			coder:     newDictionaryCoder(leaf.Field.Width(), memory, len(leaves)),
			stamp:     column.NewStamp(),
			ids:       heldColumn{maxDef: leaf.MaxDef, maxRep: leaf.MaxRep},
			gatherers: &sync.Pool{New: func() any { return new(gatherer) }},
		})
	}
	return d
}

// Set gives one leaf of the next batch. It has no dictionary, and must not change while it is dealt.
// Different leaves may be set concurrently.
func (d *Dealer) Set(leaf int, v *column.Vector) {
	c := &d.columns[leaf]
	if c.coder.limit > 0 {
		c.coder.begin(&c.ids)
		c.coder.dictionary.Warm(v.Present())
		c.coder.add(&c.ids, v)
	}
	if c.ids.coded {
		c.ids.dictionary.Stamp = c.stamp
		c.ids.index()
		return
	}
	c.ids = heldColumn{}
	c.values.view(c.leaf, v)
}

// Deal passes some rows of the batch to take, as one vector for each leaf. It may be called concurrently.
func (d *Dealer) Deal(rows []int32, take func(columns []*column.Vector) error) error {
	columns := make([]*column.Vector, len(d.columns))
	for leaf := range columns {
		c := &d.columns[leaf]
		g := c.gatherers.Get().(*gatherer)
		defer c.gatherers.Put(g)
		columns[leaf] = c.pick(g, rows)
	}
	return take(columns)
}

func (c *dealtColumn) pick(g *gatherer, rows []int32) *column.Vector {
	if !c.ids.coded {
		return g.indexed(&c.values, rows)
	}
	v := g.stored(&c.ids, rows)
	g.decode(v, &c.ids.dictionary)
	return v
}
