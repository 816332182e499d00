package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/parquet/column"
	"github.com/desilt/desilt/internal/schema"
)

const (
	julianEpoch   = 2440588
	secondsPerDay = 86400
)

// SplitInt96 returns the days since 1970 and the nanoseconds within the day.
func SplitInt96(b []byte) (days, nanos int64) {
	return int64(int32(binary.LittleEndian.Uint32(b[8:]))) - julianEpoch, int64(binary.LittleEndian.Uint64(b))
}

func fromInt96(dst, src *column.Values, unit schema.Unit) error {
	ticks := unsafecast.Slice[int64](column.Extend(&dst.Data, 8*src.Len()))
	perDay := secondsPerDay * int64(unit)
	nanosPerTick := int64(schema.Nanos / unit)
	for i := range ticks {
		days, nanos := SplitInt96(src.Data[12*i:])
		within := nanos / 1000 // Microseconds are the usual unit, and dividing by a constant is quick.
		if unit != schema.Micros {
			within = nanos / nanosPerTick
			// Only other units are checked for overflow. Spark writes and reads its extreme microseconds by wrapping.
			high, low := bits.Mul64(uint64(max(days, -days)+1), uint64(perDay))
			if high != 0 || low > math.MaxInt64 {
				return errRange
			}
		}
		if within*nanosPerTick != nanos {
			return failure.Refusef("%w", ErrTooPrecise)
		}
		ticks[i] = days*perDay + within
	}
	return nil
}

func appendInt96(dst, src []byte, unit schema.Unit) ([]byte, error) {
	ticks := littleEndian(src, false)
	perDay := secondsPerDay * int64(unit)
	days := ticks/perDay + julianEpoch
	within := ticks % perDay
	if within < 0 {
		days--
		within += perDay
	}
	if days != int64(int32(days)) {
		return nil, errRange
	}
	dst = binary.LittleEndian.AppendUint64(dst, uint64(within*int64(schema.Nanos/unit)))
	return binary.LittleEndian.AppendUint32(dst, uint32(days)), nil
}
