package sorting

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/desilt/desilt/internal/base/pool"
	"github.com/desilt/desilt/internal/parquet/column"
)

// Most bytes of 64-bit numbers and of keys are the same in every row of a run. Blocks leave those out,
// so that more runs stay in memory. A narrowed section has a wordForm for each word of a value,
// then the varying bytes of every value's first word, then those of every second word, and so on.

const (
	wordSize = 8
	// maxNarrowedWords keeps the passes over a column few.
	maxNarrowedWords = 4
)

// wordForm tells which bytes of a word vary.
type wordForm struct {
	// fixed is the word with those bytes cleared.
	fixed uint64
	// size bytes vary, from the bit at shift on.
	shift, size uint32
}

// narrowing is how the values of a column are narrowed. It is empty if they are stored whole.
type narrowing []wordForm

// fit returns the narrowing of some values, in the memory of n.
func (n narrowing) fit(values *column.Values) narrowing {
	n = n[:0]
	stride := values.Width / wordSize
	if values.Width%wordSize != 0 || stride > maxNarrowedWords || values.Len() == 0 {
		return n
	}
	for first := range stride {
		n = append(n, formOf(unsafecast.Slice[uint64](values.Data)[first:], stride))
	}
	if 4*n.width() > 3*values.Width {
		return n[:0]
	}
	return n
}

func formOf(words []uint64, stride int) wordForm {
	first := words[0]
	var varying uint64
	for i := 0; i < len(words); i += stride {
		varying |= words[i] ^ first
	}
	shift := bits.TrailingZeros64(varying) % 64 &^ 7
	form := wordForm{shift: uint32(shift), size: uint32(bits.Len64(varying>>shift)+7) / 8}
	form.fixed = first &^ form.mask()
	return form
}

func (f wordForm) mask() uint64 { return (1<<(8*f.size) - 1) << f.shift }

// width returns what a narrowed value takes.
func (n narrowing) width() (width int) {
	for _, form := range n {
		width += int(form.size)
	}
	return width
}

// overhead returns what a section takes beside its values. It ends with padding, as whole words are loaded and stored.
func (n narrowing) overhead() int { return len(unsafecast.Slice[byte](n)) + wordSize }

// appendSection appends narrowed values. dst may move within the pool.
func (n narrowing) appendSection(dst []byte, values *column.Values) []byte {
	count := values.Len()
	dst = pool.Grow(dst, n.overhead()+count*n.width())
	dst = append(dst, unsafecast.Slice[byte](n)...)
	for first, form := range n {
		form.narrow(column.Extend(&dst, count*int(form.size)), unsafecast.Slice[uint64](values.Data)[first:], len(n))
	}
	return binary.LittleEndian.AppendUint64(dst, 0)
}

// narrow writes up to a word past dst.
func (f wordForm) narrow(dst []byte, words []uint64, stride int) {
	at := 0
	for i := 0; i < len(words); i += stride {
		binary.LittleEndian.PutUint64(dst[at:at+wordSize], words[i]>>(f.shift%64))
		at += int(f.size)
	}
}

// narrowedValues is a view of a narrowed section.
type narrowedValues struct {
	section      []byte
	width, count int
}

// widen fills dst with whole values, from the one at a position on.
func (v narrowedValues) widen(dst []byte, from int) {
	forms := unsafecast.Slice[wordForm](v.section)[:v.width/wordSize]
	rest := v.section[len(unsafecast.Slice[byte](forms)):]
	for first, form := range forms {
		form.widen(unsafecast.Slice[uint64](dst)[first:], len(forms), rest[from*int(form.size):])
		rest = rest[v.count*int(form.size):]
	}
}

func (f wordForm) widen(words []uint64, stride int, src []byte) {
	mask := f.mask()
	at := 0
	for i := 0; i < len(words); i += stride {
		words[i] = binary.LittleEndian.Uint64(src[at:at+wordSize])<<(f.shift%64)&mask | f.fixed
		at += int(f.size)
	}
}
