package record

import (
	"bytes"
	"regexp"
	"slices"
	"unicode"
)

const (
	// A line of prose has at least sentenceWords words. A column's name seldom has more than labelWords.
	sentenceWords = 3
	labelWords    = 3
	// tableRows is how many lines of a header's width, with few others among them, prose does not have.
	tableRows = 8
)

// tightSeparator is one that prose would follow with a space, or not use at all.
var tightSeparator = regexp.MustCompile(`\S\t|[^\s\d][,;|]\S|[,;|][^\s\d]`)

// IsProse reports whether the text that the reader was reset to is written for people, even if it would parse.
// Where the content leaves that open, it goes by whether the file is named as notes are.
func (r *CSV) IsProse(namedAsNotes bool) bool {
	hasLastHeader := r.plain && bytes.Equal(r.Head[:lineEnd(r.Head, 0)], r.header)
	if hasLastHeader || bytes.IndexByte(r.Head, 0) >= 0 {
		return false
	}
	defer r.Reset(r.Text)
	l, err := r.bestLayout(r.skipPreamble())
	if err != nil || !r.looksLikeTable(l) {
		lines := firstLines(r.Head)
		return namedAsNotes || 2*count(lines, isSentence) >= len(lines)
	}
	if l.agreeing >= tableRows*max(1, l.strays()) {
		return false
	}
	header := l.rows[l.header]
	line := r.Head[header.start:header.end]
	// Notes may quote a few rows, where an export has a line or two of title.
	around := count(l.rows, func(row sampleRow) bool {
		outside := row.start < header.start || len(row.cells) != len(header.cells)
		return outside && isSentence(r.Head[row.start:row.end])
	})
	if around > 0 && namedAsNotes || around > max(2, l.agreeing) {
		return true
	}
	if l.known > 1 || len(r.Columns) > 0 || tightSeparator.Match(line) || r.hasColumnOfValues(l) {
		return false
	}
	wordy := slices.ContainsFunc(header.cells, func(cell []byte) bool { return countWords(cell) > labelWords })
	line = bytes.TrimSpace(line)
	punctuated := bytes.ContainsAny(line[len(line)-1:], ".!:,")
	return namedAsNotes || wordy || punctuated
}

// hasColumnOfValues reports whether some column has a name, and below it only numbers, dates and the like.
func (r *CSV) hasColumnOfValues(l *layout) bool {
	below := l.rows[l.header+1:]
	for i, name := range l.rows[l.header].cells {
		isValue := func(row sampleRow) bool { return i < len(row.cells) && r.IsValue(bytes.TrimSpace(row.cells[i])) }
		if !r.IsValue(bytes.TrimSpace(name)) && count(below, isValue) == len(below) {
			return true
		}
	}
	return false
}

func firstLines(text []byte) (lines [][]byte) {
	for i := skipLineEnds(text, 0); i < len(text) && len(lines) < sampleRows; {
		end := lineEnd(text, i)
		lines = append(lines, text[i:end])
		i = skipLineEnds(text, end)
	}
	return lines
}

func isSentence(line []byte) bool {
	return countWords(line) >= sentenceWords && !tightSeparator.Match(line)
}

func countWords(text []byte) int {
	return count(bytes.Fields(text), func(word []byte) bool { return bytes.ContainsFunc(word, unicode.IsLetter) })
}
