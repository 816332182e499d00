package parquet

import (
	"encoding/binary"

	"github.com/desilt/desilt/internal/parquet/column"
)

// decodeDeltaStrings reads lengths and bytes. Each value begins with d.prefixes bytes of the one before.
func (d *valueDecoder) decodeDeltaStrings(src []byte, n int) (err error) {
	var suffixes []byte
	d.numbers, suffixes, err = decodeDeltas(d.numbers, src, n)
	if err != nil {
		return err
	}
	if len(d.prefixes) == 0 {
		d.prefixes = column.Resize(d.prefixes, n)
		clear(d.prefixes)
	}
	size, err := d.checkDeltaStrings(len(suffixes))
	if err != nil {
		return err
	}
	header := column.LengthPrefix * column.Is(d.owned.Width == 0)
	data := column.Extend(&d.owned.Data, size+n*header+headSize)
	offsets := column.Resize(d.owned.Offsets, n+1)
	at := 0
	previous := 0
	from := 0
	var last head
	for i, length := range d.numbers {
		prefix := int(int32(d.prefixes[i]))
		suffix := int(int32(length))
		offsets[i] = uint32(at)
		binary.LittleEndian.PutUint32(data[at:], uint32(prefix+suffix))
		at += header
		// The suffix lies at its place in the value, if that is taken to start here.
		start := from - prefix
		if prefix+suffix <= headSize && start >= 0 && start+headSize <= len(suffixes) {
			last = last.over(loadHead((*[headSize]byte)(suffixes[start:])), prefixMasks[prefix])
			last.store((*[headSize]byte)(data[at:]))
		} else {
			copy(data[at:at+prefix], data[previous:])
			copy(data[at+prefix:], suffixes[from:from+suffix])
			last = loadHead((*[headSize]byte)(data[at:]))
		}
		from += suffix
		previous = at
		at += prefix + suffix
	}
	d.owned.Data = data[:at]
	if header > 0 {
		offsets[n] = uint32(at)
		d.owned.Offsets = offsets
	}
	return nil
}

// checkDeltaStrings returns the size of all values, whose suffixes must lie in so many bytes.
func (d *valueDecoder) checkDeltaStrings(available int) (size int, err error) {
	previous := 0
	for i, length := range d.numbers {
		prefix := int(int32(d.prefixes[i]))
		suffix := int(int32(length))
		available -= suffix
		wrongWidth := d.owned.Width > 0 && prefix+suffix != d.owned.Width
		if min(prefix, suffix, available) < 0 || prefix > previous || wrongWidth {
			return 0, errValues
		}
		previous = prefix + suffix
		size += previous
		if size+i*column.LengthPrefix > maxPageBytes {
			return 0, errHugePage
		}
	}
	return size, nil
}

const headSize = 32

// head is the first bytes of a value. Reading those back from the output would wait for the stores that made them.
type head struct{ a, b, c, d uint64 }

func loadHead(p *[headSize]byte) head {
	order := binary.LittleEndian
	return head{order.Uint64(p[:]), order.Uint64(p[8:]), order.Uint64(p[16:]), order.Uint64(p[24:])}
}

func (h head) store(p *[headSize]byte) {
	binary.LittleEndian.PutUint64(p[:], h.a)
	binary.LittleEndian.PutUint64(p[8:], h.b)
	binary.LittleEndian.PutUint64(p[16:], h.c)
	binary.LittleEndian.PutUint64(p[24:], h.d)
}

// over returns h where the mask is set, and rest elsewhere.
func (h head) over(rest, mask head) head {
	return head{
		h.a&mask.a | rest.a&^mask.a,
		h.b&mask.b | rest.b&^mask.b,
		h.c&mask.c | rest.c&^mask.c,
		h.d&mask.d | rest.d&^mask.d,
	}
}

// prefixMasks has the mask of the first n bytes at n.
var prefixMasks = func() (masks [headSize + 1]head) {
	var ones [headSize]byte
	for n := range headSize {
		ones[n] = 0xff
		masks[n+1] = loadHead(&ones)
	}
	return masks
}()
