package writer

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

// blockRun is compressed values that are ready to follow a page's levels.
type blockRun struct {
	bodies  []byte
	rawSize int
}

// plainValues collects the values of a page without a dictionary: blocks, then pending.
// Where it can, it copies the inputs' compressed blocks instead of compressing again.
type plainValues struct {
	kind       *schema.Type
	physical   format.Type
	compressor codec.Compressor
	blocks     blockRun
	pending    column.Values
	bounds     bounds
	bloom      bloomHashes

	// lastSize is that of the blocks of the largest recent page, so that the next ones need not move.
	lastSize int
	trial    copyTrial
	// passage is that of the last pending values. Its dictionary has at most maxPassageBytes.
	passage         passage
	maxPassageBytes int
}

func (p *plainValues) size() int { return p.blocks.rawSize + len(p.pending.Data) }

func (p *plainValues) add(v *column.Vector) error {
	if v.Present() == 0 {
		return nil
	}
	c := p.compressor.Codec
	joinable := v.Block.Data != nil && v.Block.Codec == int32(c) && codec.Joinable(c)
	if !v.InOrder() {
		p.pending.Gather(v.Values, v.Index)
		if !joinable || len(v.Values.Plain()) > p.maxPassageBytes {
			p.passage.stop()
		} else if p.passage.follow(v, c) {
			return p.joinPassage(v)
		}
		return nil
	}
	p.passage.stop()
	if !joinable {
		p.pending.AppendAll(v.Values)
		return nil
	}
	allowed, err := p.worthCopying(v.Values.Plain(), len(v.Block.Data))
	if allowed {
		if body, ok := codec.BodyOf(c, v.Block.Data); ok {
			return p.join(v.Values, body, len(v.Values.Plain()))
		}
	}
	p.pending.AppendAll(v.Values)
	return err
}

// joinPassage replaces the last pending values, which have passed through v's dictionary, with its block.
func (p *plainValues) joinPassage(v *column.Vector) error {
	first := p.pending.Len() - p.passage.values()
	values := p.pending.Slice(first, p.pending.Len())
	raw := values.Plain()
	block := v.Block.Data
	repeatedBytes := len(raw) - len(v.Values.Plain())
	ok, err := p.worthCopying(raw, len(block)+repeatedBytes)
	if ok && repeatedBytes > 0 {
		block, ok = codec.Insert(p.compressor.Codec, block, raw, p.passage.repeats)
		defer pool.Put(block)
	}
	if !ok {
		return err
	}
	body, ok := codec.BodyOf(p.compressor.Codec, block)
	if !ok {
		return nil
	}
	p.pending.Truncate(first)
	return p.join(v.Values, body, len(raw))
}

// worthCopying reports whether taking so many bytes for raw values costs little space.
func (p *plainValues) worthCopying(raw []byte, size int) (bool, error) {
	allowed, err := p.trial.allows(raw, size, p.compressor, p.pending.Width)
	return allowed && err == nil, err
}

// join appends a body that holds rawSize bytes, which are each of the values at least once.
func (p *plainValues) join(values *column.Values, body codec.Body, rawSize int) error {
	if err := p.compressPending(); err != nil {
		return err
	}
	p.beginBlock(values, rawSize)
	p.blocks.bodies = body.AppendTo(p.blocks.bodies)
	return nil
}

// compressPending turns the pending values into a block, so that more blocks can follow.
func (p *plainValues) compressPending() error {
	if p.pending.Len() == 0 {
		return nil
	}
	block, err := compress(p.compressor, p.pending.Data, p.pending.Width)
	defer pool.Put(block)
	if err != nil {
		return err
	}
	p.beginBlock(&p.pending, len(p.pending.Data))
	p.blocks.bodies, err = codec.AppendOwnBody(p.compressor.Codec, p.blocks.bodies, block, p.pending.Data)
	p.pending.Reset(p.pending.Width)
	return err
}

// beginBlock counts the values of a block whose body the caller then appends.
func (p *plainValues) beginBlock(values *column.Values, rawSize int) {
	p.bounds.include(p.kind, values, nil)
	p.bloom.add(values)
	if p.blocks.bodies == nil {
		p.blocks.bodies = pool.Get(p.lastSize + p.lastSize/32)[:0]
	}
	p.blocks.rawSize += rawSize
}

// flush hands over the page's values, either behind levels in raw or as blocks.
// Without blocks, they take the best of PLAIN and the allowed encodings.
func (p *plainValues) flush(
	levels []byte, into *page, allowed parquet.Encodings,
) (raw []byte, blocks blockRun, err error) {
	p.passage.stop()
	if p.blocks.rawSize > 0 {
		err = p.compressPending()
	} else {
		into.encoding, err = chooseEncoding(p.compressor, &p.pending, p.physical, allowed)
	}
	if err != nil {
		return nil, blocks, err
	}
	p.bounds.include(p.kind, &p.pending, nil)
	p.bloom.add(&p.pending)
	raw = appendValues(levels, &p.pending, p.physical, into.encoding)
	blocks = p.blocks
	into.bounds = p.bounds
	into.width = p.pending.Width
	p.lastSize = max(len(p.blocks.bodies), p.lastSize/8*7)
	p.blocks = blockRun{}
	p.bounds = bounds{}
	p.pending.Reset(p.pending.Width)
	return raw, blocks, nil
}
