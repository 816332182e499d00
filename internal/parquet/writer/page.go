package writer

import (
	"hash/crc32"
	"math"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/codec"
)

// minBackgroundBytes is the size from which a page is worth waking another core for.
const minBackgroundBytes = 128 << 10

// pageStyle is what the columns of one encoder have in common.
type pageStyle struct {
	codec               codec.Codec
	level               int
	leaves              int
	pageRows, pageBytes int
	// dictionaryTrialBytes is the size from which a dictionary must show repeats.
	dictionaryTrialBytes int
	// denseDictionaries is set where sparse hash tables would take more memory than the row group.
	denseDictionaries bool
	// Pages are compressed in the background while compressors has room, so one heavy column uses every core.
	compressors chan struct{}
	background  parallel.Group
	// room is how many more bytes of pages may be made.
	room atomic.Int64
	// countsDictionaries means that raw dictionary entries use up room too.
	countsDictionaries bool
}

func newPageStyle(options *Options, leaves int) *pageStyle {
	// Buffers are per column, so a wide table gets smaller ones.
	share := int(options.RowGroupBytes) / leaves
	least := min(32<<10, max(2<<10, share))
	pageBytes := min(1<<20, max(least, share/8))
	style := &pageStyle{
		level:                options.Level,
		leaves:               leaves,
		codec:                options.Codec,
		pageBytes:            pageBytes,
		pageRows:             min(pageBytes/4, 1<<16),
		dictionaryTrialBytes: max(least, share/4),
		denseDictionaries:    share < 256<<10,
		compressors:          options.Shared.compressors,
	}
	style.room.Store(math.MaxInt64)
	return style
}

// seal seals a page, now or in the background. It fails once the pages have used up their room.
func (s *pageStyle) seal(p *page, c codec.Compressor, raw []byte, blocks blockRun) error {
	work := func() error {
		if err := p.seal(c, raw, blocks); err != nil {
			return err
		}
		return s.spend(p.size())
	}
	if len(raw)+len(blocks.bodies) < minBackgroundBytes {
		return work()
	}
	select {
	case s.compressors <- struct{}{}:
		s.background.Go(func() error {
			defer func() { <-s.compressors }()
			return work()
		})
		return s.spend(0)
	default:
		return work()
	}
}

func (s *pageStyle) spend(bytes int) error {
	if s.room.Add(-int64(bytes)) < 0 {
		return ErrTooLarge
	}
	return nil
}

// page is a page of the output. Once sealed, it is data followed by blocks.
type page struct {
	encoding             format.Encoding
	dictionary           bool
	rows, entries, nulls int
	bounds               bounds
	// width is that of the page's PLAIN values, or 0.
	width int
	// valuesAt is where its PLAIN values start, behind the levels.
	valuesAt int

	data, blocks []byte
	// rawSize includes the header.
	rawSize int
}

// compress takes bytes that are mostly PLAIN values of the given width, or 0 for byte arrays and any others.
func compress(c codec.Compressor, raw []byte, width int) ([]byte, error) {
	p := page{encoding: format.Plain, width: width}
	return p.compress(c, raw)
}

func (p *page) compress(c codec.Compressor, raw []byte) ([]byte, error) {
	switch {
	case p.width > 1:
		return c.CompressNumbers(nil, raw, p.width)
	case p.width == 0 && p.encoding == format.Plain:
		return c.CompressByteArrays(nil, raw, p.valuesAt)
	}
	return c.Compress(nil, raw)
}

// seal compresses raw, and puts a header before it and blocks behind it. It takes over both buffers.
func (p *page) seal(c codec.Compressor, raw []byte, blocks blockRun) error {
	defer pool.Put(raw)
	rawSize := len(raw) + blocks.rawSize
	body, err := p.compress(c, raw)
	defer pool.Put(body)
	if err != nil {
		return err
	}
	if blocks.rawSize == 0 {
		return p.setBody(body, nil, rawSize)
	}
	front := codec.AppendJoinedHeader(c.Codec, pool.Get(0), rawSize)
	front, err = codec.AppendOwnBody(c.Codec, front, body, raw)
	defer pool.Put(front)
	if err != nil {
		return err
	}
	return p.setBody(front, codec.AppendJoinedEnd(c.Codec, blocks.bodies), rawSize)
}

// setBody completes a page whose compressed bytes are front and then back. It copies front, and takes over back.
func (p *page) setBody(front, back []byte, rawSize int) error {
	header := format.PageHeader{
		UncompressedPageSize: int32(rawSize),
		CompressedPageSize:   int32(len(front) + len(back)),
		CRC:                  int32(crc32.Update(crc32.ChecksumIEEE(front), crc32.IEEETable, back)),
	}
	if p.dictionary {
		header.Type = format.DictionaryPage
		header.DictionaryPageHeader.Set(format.DictionaryPageHeader{
			NumValues: int32(p.entries),
			Encoding:  format.Plain,
		})
	} else {
		header.DataPageHeader.Set(format.DataPageHeader{
			NumValues:               int32(p.entries),
			Encoding:                p.encoding,
			DefinitionLevelEncoding: format.RLE,
			RepetitionLevelEncoding: format.RLE,
			Statistics:              format.Statistics{NullCount: int64(p.nulls)},
		})
	}
	encoded, err := marshal(&header)
	if err != nil {
		return err
	}
	p.rawSize = len(encoded) + rawSize
	p.data = pool.Get(len(encoded) + len(front))
	copy(p.data, encoded)
	copy(p.data[len(encoded):], front)
	p.blocks = back
	// The page is held until its row group is written, so it must not keep a buffer that is much too large.
	if 4*len(back) < 3*cap(back) {
		p.blocks = pooledCopy(back)
		pool.Put(back)
	}
	return nil
}

func (p *page) size() int { return len(p.data) + len(p.blocks) }

func (p *page) release() {
	pool.Put(p.data)
	pool.Put(p.blocks)
	p.data = nil
	p.blocks = nil
}

func pooledCopy(data []byte) []byte { return append(pool.Get(len(data))[:0], data...) }

func marshal(v any) ([]byte, error) { return thrift.Marshal(new(thrift.CompactProtocol), v) }
