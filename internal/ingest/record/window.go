package record

import (
	"bytes"
	"cmp"
	"errors"
	"io"
)

const windowSize = 1 << 20

// errShort means that a record goes on beyond the bytes at hand.
var errShort = errors.New("the file ends in the middle of a record")

// Text is UTF-8 to be read. It is Head, followed by Rest unless that is nil.
// A reader of a Text with a Rest overwrites Head.
type Text struct {
	Head   []byte
	Rest   io.Reader
	Budget Budget
}

// window is the part of a text that is in memory.
type window struct {
	Text
	// start and end bound the current record in Head.
	start, end int
	// offset is the position of Head in the text.
	offset int64
	// lines is the number of line ends before Head[counted].
	lines   int64
	counted int
	// shortRead, if set, is how little to read next, since a helper has most of what follows.
	shortRead int
}

func (w *window) Span() (start, end int64) {
	return w.offset + int64(w.start), w.offset + int64(w.end)
}

func (w *window) Origin() (line int64, text []byte) {
	w.countLines(w.start)
	return w.lines + 1, w.Head[w.start:w.end]
}

func (w *window) countLines(to int) {
	if to > w.counted {
		w.lines += lineEnds(w.Head[w.counted:to])
		w.counted = to
	}
}

func lineEnds(text []byte) int64 {
	n := bytes.Count(text, []byte("\n"))
	if returns := bytes.Count(text, []byte("\r")); returns > 0 {
		n += returns - bytes.Count(text, []byte("\r\n"))
	}
	return int64(n)
}

// extend drops what precedes the current record and reads on, leaving the record empty.
func (w *window) extend() error {
	w.end = w.start
	if len(w.Head)-w.start > MaxBytes {
		return Faultf(WholeFile, "a record is longer than %d MB; look for a quote or bracket that is never closed",
			MaxBytes>>20)
	}
	// One byte stays, so that a CRLF is never counted as two line ends.
	drop := w.start
	if drop > w.counted && w.Head[drop-1] == '\r' {
		drop--
	}
	w.countLines(drop)
	kept := copy(w.Head, w.Head[drop:])
	w.offset += int64(drop)
	w.end = w.start - drop
	w.start -= drop
	w.counted = 0
	size := max(2*kept, cmp.Or(w.shortRead, windowSize))
	w.shortRead = min(2*w.shortRead, windowSize)
	size, err := w.Budget.growText(kept, size)
	if err != nil {
		return err
	}
	w.Head = w.Head[:kept]
	if size > cap(w.Head) {
		w.Head = append(make([]byte, 0, size), w.Head...)
	}
	for len(w.Head) < size {
		n, err := w.Rest.Read(w.Head[len(w.Head):size])
		w.Head = w.Head[:len(w.Head)+n]
		if errors.Is(err, io.EOF) {
			w.Rest = nil
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// lineEnd returns the position of the first line end from i on, or the length of the text.
func lineEnd(text []byte, i int) int {
	for i < len(text) && !isLineEnd(text[i]) {
		i++
	}
	return i
}
