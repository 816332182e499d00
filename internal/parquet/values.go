package parquet

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet/column"
)

var errValues = errors.New("a page is corrupt: it does not hold the values that it counts")

// valueDecoder turns the values of one page into the PLAIN layout, in memory that it reuses.
type valueDecoder struct {
	// view borrows the page where the page is PLAIN already.
	view, owned, converted column.Values
	numbers, prefixes      []int64
}

func (d *valueDecoder) decode(
	src []byte, n int, encoding format.Encoding, stored *storedColumn,
) (*column.Values, error) {
	d.owned.Reset(stored.width)
	var err error
	switch physical := stored.physical; {
	case n == 0:
	case encoding == format.Plain && physical == format.Boolean:
		if len(src) < (n+7)/8 {
			return nil, errValues
		}
		d.owned.Data = appendUnpacked(d.owned.Data, src, n, 1)
	case encoding == format.Plain:
		return &d.view, d.viewPlain(src, n, stored.width)
	case encoding == format.RLE && physical == format.Boolean:
		d.owned.Data, err = decodeLevels(d.owned.Data, src[min(4, len(src)):], n, 1)
	case encoding == format.ByteStreamSplit && stored.width > 1:
		err = d.joinStreams(src, n)
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		err = d.decodeDeltaIntegers(src, n)
	case encoding == format.DeltaLengthByteArray && physical == format.ByteArray:
		d.prefixes = d.prefixes[:0]
		err = d.decodeDeltaStrings(src, n)
	case encoding == format.DeltaByteArray && (physical == format.ByteArray || physical == format.FixedLenByteArray):
		d.prefixes, src, err = decodeDeltas(d.prefixes, src, n)
		if err == nil {
			err = d.decodeDeltaStrings(src, n)
		}
	case encoding == format.ByteStreamSplit && physical == format.FixedLenByteArray:
		return &d.view, d.viewPlain(src, n, 1)
	default:
		err = failure.Refusef("encoding %s of %s values is not supported", encoding, physical)
	}
	return &d.owned, err
}

func (d *valueDecoder) viewPlain(src []byte, n, width int) error {
	if n > len(src)/max(width, 1) || width == 0 && n > len(src)/4 {
		return errValues
	}
	d.view.Width = width
	d.view.Stamp = 0
	if width > 0 {
		d.view.Data = src[:n*width]
		return nil
	}
	offsets := column.Resize(d.view.Offsets, n+1)
	at := 0
	for i := range n {
		if at > len(src)-4 {
			return errValues
		}
		offsets[i] = uint32(at)
		at += 4 + int(binary.LittleEndian.Uint32(src[at:]))
	}
	if at > len(src) {
		return errValues
	}
	offsets[n] = uint32(at)
	d.view.Data = src[:at]
	d.view.Offsets = offsets
	return nil
}

// joinStreams reads BYTE_STREAM_SPLIT, which stores the first byte of every value, then the second, and so on.
func (d *valueDecoder) joinStreams(src []byte, n int) error {
	width := d.owned.Width
	if len(src) != n*width {
		return errValues
	}
	dst := column.Extend(&d.owned.Data, len(src))
	for stream := range width {
		for i, b := range src[stream*n:][:n] {
			dst[i*width+stream] = b
		}
	}
	return nil
}

func (d *valueDecoder) decodeDeltaIntegers(src []byte, n int) (err error) {
	d.numbers, _, err = decodeDeltas(d.numbers, src, n)
	if err != nil {
		return err
	}
	if d.owned.Width == 8 {
		d.owned.Data = append(d.owned.Data, unsafecast.Slice[byte](d.numbers)...)
		return nil
	}
	narrow := unsafecast.Slice[int32](column.Extend(&d.owned.Data, 4*n))
	for i, number := range d.numbers {
		narrow[i] = int32(number)
	}
	return nil
}

// decodeDeltas reads n DELTA_BINARY_PACKED integers. The library's decoder
// trusts the counts and bit widths that it finds, and so can overrun memory.
func decodeDeltas(dst []int64, src []byte, n int) (_ []int64, rest []byte, err error) {
	r := thriftReader{data: src}
	blockSize := r.uvarint()
	miniBlocks := r.uvarint()
	total := r.uvarint()
	last := r.int(wireI64)
	validBlock := miniBlocks > 0 && miniBlocks <= blockSize && blockSize <= math.MaxInt32 &&
		blockSize%(8*miniBlocks) == 0
	if r.bad || total != uint64(n) || !validBlock {
		return dst, nil, errValues
	}
	perMiniBlock := int(blockSize / miniBlocks)
	dst = append(dst[:0], last)
	for len(dst) < n {
		least := r.int(wireI64)
		if r.bad || int(miniBlocks) > len(src)-r.at {
			return dst, nil, errValues
		}
		widths := src[r.at:][:miniBlocks]
		r.at += len(widths)
		for _, width := range widths {
			count := min(perMiniBlock, n-len(dst))
			if count == 0 {
				break
			}
			packed := src[r.at:min(len(src), r.at+perMiniBlock*int(width)/8)]
			if width > 64 || len(packed) < bitpack.ByteCount(uint(count)*uint(width)) {
				return dst, nil, errValues
			}
			r.at += len(packed)
			last = addDeltas(column.Extend(&dst, count), packed, uint(width), last, least)
		}
	}
	return dst, src[r.at:], nil
}

// addDeltas unpacks one mini block into running sums that start from last, and returns the final one.
func addDeltas(dst []int64, packed []byte, width uint, last, least int64) int64 {
	if cap(packed)-len(packed) < bitpack.PaddingInt64 {
		packed = append(make([]byte, 0, len(packed)+bitpack.PaddingInt64), packed...)
	}
	clear(dst)
	if width > 0 {
		bitpack.Unpack(dst, packed, width)
	}
	for i, delta := range dst {
		last += least + delta
		dst[i] = last
	}
	return last
}
