package writer

import (
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/parquet/codec"
	"github.com/desilt/desilt/internal/parquet/column"
)

// otherEncodings are those that a physical type can have besides PLAIN and a dictionary.
// Not every reader takes them, so a column gets one only if its inputs had it.
var otherEncodings = map[format.Type][]format.Encoding{
	format.Boolean:           {format.RLE},
	format.Int32:             {format.DeltaBinaryPacked, format.ByteStreamSplit},
	format.Int64:             {format.DeltaBinaryPacked, format.ByteStreamSplit},
	format.Float:             {format.ByteStreamSplit},
	format.Double:            {format.ByteStreamSplit},
	format.ByteArray:         {format.DeltaLengthByteArray, format.DeltaByteArray},
	format.FixedLenByteArray: {format.DeltaByteArray, format.ByteStreamSplit},
}

const (
	// A page's encoding is chosen on a sample of a sixteenth of it, or of minSampleBytes.
	minSampleBytes = 16 << 10
	// plainHandicap is how much smaller PLAIN must be on the sample to replace the inputs' own encoding.
	plainHandicap = 1.03
	// minBooleanSaving is what RLE must save on the sample, since Iceberg's vectorized reader rejects it for booleans.
	minBooleanSaving = 0.1
)

// chooseEncoding returns the encoding in which a page's values compress best: PLAIN, or one of those allowed.
func chooseEncoding(
	c codec.Compressor, values *column.Values, physical format.Type, allowed parquet.Encodings,
) (format.Encoding, error) {
	others := otherEncodings[physical]
	if values.Len() == 0 || !slices.ContainsFunc(others, allowed.Has) {
		return format.Plain, nil
	}
	sample := middleOf(values)
	handicap := plainHandicap
	if physical == format.Boolean {
		handicap = 1 - minBooleanSaving
	}
	best := format.Plain
	plainSize, err := compressedSize(c, &sample, physical, best)
	if err != nil {
		return best, err
	}
	bestSize := handicap * float64(plainSize)
	for _, encoding := range others {
		if !allowed.Has(encoding) {
			continue
		}
		size, err := compressedSize(c, &sample, physical, encoding)
		if err != nil {
			return best, err
		}
		if float64(size) < bestSize {
			best = encoding
			bestSize = float64(size)
		}
	}
	return best, nil
}

// middleOf returns a sample of consecutive values.
func middleOf(values *column.Values) column.Values {
	const minValues = 64
	all := values.Len()
	count := min(all, max(minValues, all/16, all*minSampleBytes/len(values.Plain())))
	first := (all - count) / 2
	return values.Slice(first, first+count)
}

func compressedSize(c codec.Compressor, values *column.Values, physical format.Type, e format.Encoding) (int, error) {
	raw := appendValues(nil, values, physical, e)
	defer pool.Put(raw)
	return sizeCompressed(c, raw, values.Width)
}

func sizeCompressed(c codec.Compressor, raw []byte, width int) (int, error) {
	compressed, err := compress(c, raw, width)
	defer pool.Put(compressed)
	return len(compressed), err
}

// appendValues appends values in an encoding that suits their physical type. dst may move within the pool.
func appendValues(dst []byte, values *column.Values, physical format.Type, encoding format.Encoding) []byte {
	switch {
	case encoding == format.RLE:
		return appendLevelRuns(dst, values.Data, 1)
	case encoding == format.DeltaBinaryPacked && physical == format.Int32:
		return appendDeltas(dst, unsafecast.Slice[int32](values.Data))
	case encoding == format.DeltaBinaryPacked:
		return appendDeltas(dst, unsafecast.Slice[int64](values.Data))
	case encoding == format.DeltaLengthByteArray, encoding == format.DeltaByteArray:
		return appendDeltaStrings(dst, values, encoding == format.DeltaByteArray)
	case encoding == format.ByteStreamSplit:
		return appendStreams(dst, values)
	case physical == format.Boolean:
		return appendBits(pool.Grow(dst, len(values.Data)/8+1), values.Data)
	}
	return append(pool.Grow(dst, len(values.Plain())), values.Plain()...)
}

// appendStreams appends the first byte of every value, then the second of every value, and so on.
func appendStreams(dst []byte, values *column.Values) []byte {
	dst = pool.Grow(dst, len(values.Data))
	for offset := range values.Width {
		stream := column.Extend(&dst, values.Len())
		for i := range stream {
			stream[i] = values.Data[i*values.Width+offset]
		}
	}
	return dst
}

// appendBits packs booleans, eight to a byte.
func appendBits(dst, booleans []byte) []byte {
	whole := len(booleans) / groupSize * groupSize
	packBytes(column.Extend(&dst, whole/groupSize), booleans[:whole], 1)
	if whole < len(booleans) {
		var last [groupSize]byte
		copy(last[:], booleans[whole:])
		packBytes(column.Extend(&dst, 1), last[:], 1)
	}
	return dst
}
