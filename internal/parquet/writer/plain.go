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

	// lastSize is that of the last page's blocks, which the next one's will be near.
	lastSize int
	trial    copyTrial
}

func (p *plainValues) size() int { return p.blocks.rawSize + len(p.pending.Data) }

func (p *plainValues) add(v *column.Vector) error {
	if !v.InOrder() {
		p.pending.Gather(v.Values, v.Index)
		return nil
	}
	joined, err := p.joinBlock(v)
	if !joined {
		p.pending.AppendAll(v.Values)
	}
	return err
}

// joinBlock takes the values as their file compressed them, if that is possible and costs little space.
func (p *plainValues) joinBlock(v *column.Vector) (joined bool, err error) {
	c := p.compressor.Codec
	if v.Block.Data == nil || v.Block.Codec != int32(c) || !codec.Joinable(c) {
		return false, nil
	}
	allowed, err := p.trial.allows(v.Values.Plain(), len(v.Block.Data), p.compressor, p.pending.Width)
	if err != nil || !allowed {
		return false, err
	}
	body, ok := codec.BodyOf(c, v.Block.Data)
	if !ok {
		return false, nil
	}
	if err := p.compressPending(); err != nil {
		return false, err
	}
	p.beginBlock(v.Values)
	p.blocks.bodies = body.AppendTo(p.blocks.bodies)
	return true, nil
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
	p.beginBlock(&p.pending)
	p.blocks.bodies, err = codec.AppendOwnBody(p.compressor.Codec, p.blocks.bodies, block, p.pending.Data)
	p.pending.Reset(p.pending.Width)
	return err
}

// beginBlock counts the values of a block whose body the caller then appends.
func (p *plainValues) beginBlock(values *column.Values) {
	p.bounds.include(p.kind, values, nil)
	p.bloom.add(values)
	if p.blocks.bodies == nil {
		p.blocks.bodies = pool.Get(p.lastSize + p.lastSize/32)[:0]
	}
	p.blocks.rawSize += len(values.Plain())
}

// flush hands over the page's values, either behind levels in raw or as blocks.
// Without blocks, they take the best of PLAIN and the allowed encodings.
func (p *plainValues) flush(
	levels []byte, into *page, allowed parquet.Encodings,
) (raw []byte, blocks blockRun, err error) {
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
	p.lastSize = len(p.blocks.bodies)
	p.blocks = blockRun{}
	p.bounds = bounds{}
	p.pending.Reset(p.pending.Width)
	return raw, blocks, nil
}
