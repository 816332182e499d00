package writer

import (
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

const (
	// A trial compresses this much afresh, to see whether the inputs' own blocks are as small.
	trialBytes = 128 << 10
	// bytesPerTrial keeps trials to a small share of the work.
	bytesPerTrial = 64 * trialBytes
	// copyTolerance is how much larger than fresh compression copied blocks may be.
	copyTolerance = 1.04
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
	copying  bool
	// untilTrial counts raw bytes down. Below zero a trial is under way.
	untilTrial int
	trial      struct {
		raw     []byte
		offered int
	}
}

func (p *plainValues) size() int { return p.blocks.rawSize + len(p.pending.Data) }

func (p *plainValues) add(v *column.Vector) error {
	if !v.InOrder() {
		p.pending.Gather(v.Values, v.Index)
		return nil
	}
	if v.Block.Data != nil && v.Block.Codec == int32(p.compressor.Codec) && codec.Joinable(p.compressor.Codec) {
		if err := p.judge(v); err != nil {
			return err
		}
		if p.copying {
			err := p.compressPending()
			p.appendBlock(v.Block.Data, v.Values)
			return err
		}
	}
	p.pending.AppendAll(v.Values)
	return nil
}

// judge decides from time to time whether copying costs space, as it does for tiny blocks of similar text.
func (p *plainValues) judge(v *column.Vector) error {
	raw := v.Values.Plain()
	p.untilTrial -= len(raw)
	if p.untilTrial >= 0 {
		return nil
	}
	p.trial.raw = append(pool.Grow(p.trial.raw, len(raw)), raw...)
	p.trial.offered += len(v.Block.Data)
	if len(p.trial.raw) < trialBytes {
		return nil
	}
	fresh, err := compress(p.compressor, p.trial.raw, p.pending.Width)
	p.copying = float64(p.trial.offered) <= copyTolerance*float64(len(fresh))
	pool.Put(fresh)
	pool.Put(p.trial.raw)
	p.trial.raw = nil
	p.trial.offered = 0
	p.untilTrial = bytesPerTrial
	return err
}

// compressPending turns the pending values into a block, so that more blocks can follow.
func (p *plainValues) compressPending() error {
	if p.pending.Len() == 0 {
		return nil
	}
	block, err := compress(p.compressor, p.pending.Data, p.pending.Width)
	if err == nil {
		p.appendBlock(block, &p.pending)
	}
	pool.Put(block)
	p.pending.Reset(p.pending.Width)
	return err
}

func (p *plainValues) appendBlock(block []byte, values *column.Values) {
	p.bounds.include(p.kind, values, nil)
	p.bloom.add(values)
	if p.blocks.bodies == nil {
		p.blocks.bodies = pool.Get(p.lastSize + p.lastSize/32)[:0]
	}
	p.blocks.bodies = append(pool.Grow(p.blocks.bodies, len(block)), codec.Body(block)...)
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
