// Package column holds decoded Parquet data, one primitive column at a time.
// Nesting is kept as repetition and definition levels, so nothing here is a row.
package column

import (
	"encoding/binary"
	"math"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/bitpack/unsafecast"
)

const (
	// LengthPrefix is the size of the length before each byte array.
	LengthPrefix = 4
	cacheSize    = 1 << 20
	// nearCacheSize is what stays in a core's own cache while other columns take their turns.
	nearCacheSize = 16 << 10
)

// Values are non-null values in Parquet's PLAIN layout, except that a boolean takes a byte.
type Values struct {
	// Width is the size of each value, or 0 for byte arrays with length prefixes.
	Width int
	Data  []byte
	// Offsets has the start of each byte array's prefix, and the end of the last.
	Offsets []uint32
	// Stamp, if not 0, is equal only for one dictionary, which may have gained values at its end.
	Stamp uint64
}

var stamps atomic.Uint64

// NewStamp returns a Stamp that nothing has yet.
func NewStamp() uint64 { return stamps.Add(1) }

// Restamp marks the content as new.
func (v *Values) Restamp() { v.Stamp = NewStamp() }

// Reset empties the values and keeps their memory.
func (v *Values) Reset(width int) {
	*v = Values{Width: width, Data: v.Data[:0], Offsets: v.Offsets[:0]}
}

// Len returns the number of values.
func (v *Values) Len() int {
	if v.Width > 0 {
		return len(v.Data) / v.Width
	}
	return max(0, len(v.Offsets)-1)
}

// At returns value i without its prefix.
func (v *Values) At(i int) []byte {
	if v.Width > 0 {
		return v.Data[i*v.Width : (i+1)*v.Width]
	}
	return v.Data[v.Offsets[i]+LengthPrefix : v.Offsets[i+1]]
}

// Head returns the first eight bytes of a value as a number, padded with zeros.
func Head(value []byte) uint64 {
	if cap(value) >= 8 {
		return binary.BigEndian.Uint64(value[:8]) &^ (math.MaxUint64 >> (8 * min(8, len(value))))
	}
	var padded [8]byte
	copy(padded[:], value)
	return binary.BigEndian.Uint64(padded[:])
}

// Plain returns all the values as they are laid out.
func (v *Values) Plain() []byte {
	if v.Width > 0 {
		return v.Data
	}
	if len(v.Offsets) == 0 {
		return nil
	}
	return v.Data[v.Offsets[0]:v.Offsets[len(v.Offsets)-1]]
}

// Slice returns a view of the values from one position up to another.
func (v *Values) Slice(from, to int) Values {
	if v.Width > 0 {
		return Values{Width: v.Width, Data: v.Data[from*v.Width : to*v.Width]}
	}
	if from == to {
		return Values{}
	}
	return Values{Data: v.Data, Offsets: v.Offsets[from : to+1]}
}

// Truncate keeps the first n values.
func (v *Values) Truncate(n int) {
	if v.Width > 0 {
		v.Data = v.Data[:n*v.Width]
	} else if n < v.Len() {
		v.Data = v.Data[:v.Offsets[n]]
		v.Offsets = v.Offsets[:n+1]
	}
}

// Append adds a copy of one value.
func (v *Values) Append(value []byte) {
	if v.Width > 0 {
		v.Data = append(v.Data, value...)
		return
	}
	v.openOffsets()
	v.Data = append(binary.LittleEndian.AppendUint32(v.Data, uint32(len(value))), value...)
	v.Offsets = append(v.Offsets, uint32(len(v.Data)))
}

func (v *Values) openOffsets() {
	if len(v.Offsets) == 0 {
		v.Offsets = append(v.Offsets, 0)
	}
}

// AppendAll adds a copy of every value of src.
func (v *Values) AppendAll(src *Values) {
	if v.Width == 0 && src.Len() > 0 {
		v.openOffsets()
		shift := uint32(len(v.Data)) - src.Offsets[0]
		added := Extend(&v.Offsets, src.Len())
		for i, end := range src.Offsets[1:] {
			added[i] = end + shift
		}
	}
	v.Data = append(v.Data, src.Plain()...)
}

// Gather adds the values of src at the given positions.
func (v *Values) Gather(src *Values, index []int32) {
	switch width := v.Width; width {
	case 0:
		v.gatherByteArrays(src, index)
	case 1:
		Pick(Extend(&v.Data, len(index)), src.Data, index)
	case 2:
		gatherAs[uint16](v, src, index)
	case 4:
		gatherAs[uint32](v, src, index)
	case 8:
		gatherAs[uint64](v, src, index)
	case 12:
		gatherAs[[12]byte](v, src, index)
	case 16:
		gatherAs[[16]byte](v, src, index)
	default:
		dst := Extend(&v.Data, width*len(index))
		for i, at := range index {
			copy(dst[i*width:], src.Data[int(at)*width:][:width])
		}
	}
}

func gatherAs[T any](v, src *Values, index []int32) {
	Pick(unsafecast.Slice[T](Extend(&v.Data, v.Width*len(index))), unsafecast.Slice[T](src.Data), index)
}

// shortValue is the size up to which a value is copied as one block of this size, which is quicker than calling copy.
const shortValue = 48

func (v *Values) gatherByteArrays(src *Values, index []int32) {
	v.openOffsets()
	start := uint32(len(v.Data))
	ends := Extend(&v.Offsets, len(index))
	offsets := src.Offsets
	end := start
	// Sizing first lets the cache misses of a random order overlap.
	for i, at := range index {
		end += offsets[at+1] - offsets[at]
		ends[i] = end
	}
	Extend(&v.Data, int(end-start)+shortValue)
	if len(src.Data) > cacheSize && !ascendsClosely(index) {
		warmCache(src, index)
	}
	data := v.Data
	source := src.Data
	for i, at := range index {
		to := data[start:]
		from := source[offsets[at]:]
		if size := ends[i] - start; size <= shortValue && len(from) >= shortValue {
			to := (*[shortValue]byte)(to)
			from := (*[shortValue]byte)(from)
			*(*[16]byte)(to[:]) = [16]byte(from[:])
			*(*[16]byte)(to[16:]) = [16]byte(from[16:])
			*(*[16]byte)(to[32:]) = [16]byte(from[32:])
		} else {
			copy(to[:size], from)
		}
		start = ends[i]
	}
	v.Data = data[:end]
}

// ascendsClosely guesses whether an index is a good share of the positions, in order. The processor reads those ahead.
func ascendsClosely(index []int32) bool {
	const maxStep = 16
	for i := 1; i < min(len(index), 4); i++ {
		if uint32(index[i]-index[i-1]) > 4*maxStep {
			return false
		}
	}
	return len(index) > 0 && uint32(index[len(index)-1]-index[0]) < uint32(maxStep*len(index))
}

// warmCache loads values into the cache in a loop so short that many loads are in flight at once.
//
//go:noinline
func warmCache(src *Values, index []int32) (sum byte) {
	for _, at := range index {
		sum += src.Data[src.Offsets[at]] + src.Data[src.Offsets[at+1]-1]
	}
	return sum
}

// Pick sets each dst[i] to src[index[i]].
func Pick[T any](dst, src []T, index []int32) {
	dst = dst[:len(index)]
	// Eight at a time, because the loop's own instructions are a third of the work.
	for len(index) >= 8 && len(dst) >= 8 {
		dst[0] = src[index[0]]
		dst[1] = src[index[1]]
		dst[2] = src[index[2]]
		dst[3] = src[index[3]]
		dst[4] = src[index[4]]
		dst[5] = src[index[5]]
		dst[6] = src[index[6]]
		dst[7] = src[index[7]]
		dst = dst[8:]
		index = index[8:]
	}
	for i, at := range index {
		dst[i] = src[at]
	}
}

// Extend lengthens a slice by n elements with any content, and returns them.
func Extend[T any](s *[]T, n int) []T {
	old := len(*s)
	if old+n > cap(*s) {
		*s = slices.Grow(*s, max(n, min(old, 1<<20)))
	}
	*s = (*s)[:old+n]
	return (*s)[old:]
}

// Resize returns n elements with any content, in s if it has room.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Fill sets every element to one value.
func Fill[T any](s []T, value T) {
	head := min(len(s), 16)
	for i := range head {
		s[i] = value
	}
	for done := head; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}
