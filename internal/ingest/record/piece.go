package record

import (
	"bytes"

	"github.com/desilt/desilt/internal/base/parallel"
)

const (
	// maxGuesses is how many places a piece tries as the start of a record.
	maxGuesses = 32
	// seamSize is about the most text that lies between the records of two pieces.
	seamSize = 16 << 10
)

// divisible is a reader of text whose whole state between two records is a position.
type divisible interface {
	Reader
	Offerer
	view() *window
	position() position
	// moveTo skips to the end of a later record, which is past so many line ends.
	moveTo(to position, lines int64)
	// opening returns false if the file cannot be divided.
	opening() (opening, bool)
	// fork returns a reader with the file's settings and no text. It may reuse an earlier one.
	fork(earlier divisible) divisible
	// enter starts to read at what may be a record.
	enter(text []byte, offset int64, start int, at place)
}

// position is the end of a record.
type position struct {
	offset int64
	place  place
}

// opening is how a record is recognised: it starts skip bytes into the mark, at that place.
type opening struct {
	mark  []byte
	skip  int
	place place
}

// piece is a stretch of a file that another goroutine reads.
type piece struct {
	text bytes.Buffer
	// unread is what the file's reader has yet to be given.
	unread []byte
	offset int64
	reader divisible
	helper Helper
	// running is nil once it has been waited for.
	running *parallel.Group
	// The helper has the records between from and to.
	from, to position
	// lines counts the line ends between them.
	lines int64
}

func (p *piece) start(reader divisible, opening opening, offset int64) {
	p.reader = reader
	p.unread = p.text.Bytes()
	p.offset = offset
	p.from = position{}
	p.to = position{}
	p.helper.Begin()
	p.running = new(parallel.Group)
	p.running.Go(func() error {
		if p.findRecord(opening) {
			p.readRecords()
		}
		return nil
	})
}

func (p *piece) wait() {
	if p.running != nil && p.running.Wait() != nil {
		p.to = p.from // The file's reader meets the same panic, and reports it.
	}
	p.running = nil
}

// findRecord leaves the reader after the first thing that reads as a record.
func (p *piece) findRecord(opening opening) bool {
	text := p.text.Bytes()
	searched := 0
	for range maxGuesses {
		found := bytes.Index(text[searched:], opening.mark)
		if found < 0 {
			return false
		}
		p.reader.enter(text, p.offset, searched+found+opening.skip, opening.place)
		if p.next() != nil {
			return true
		}
		searched += found + 1
	}
	return false
}

func (p *piece) readRecords() {
	lastByte := p.offset + int64(p.text.Len()) - 1
	p.from = p.reader.position()
	for {
		for p.reader.Offer(lastByte, p.helper) {
		}
		p.to = p.reader.position()
		tokens := p.next()
		if tokens == nil || !p.helper.Add(tokens) {
			break
		}
	}
	p.lines = lineEnds(p.text.Bytes()[p.from.offset-p.offset : p.to.offset-p.offset])
}

// next returns nil for a fault, and for a record that may go on in the next piece.
func (p *piece) next() []Token {
	tokens, err := p.reader.Next()
	if err != nil || p.reader.view().end == p.text.Len() {
		return nil
	}
	return tokens
}

func (w *window) view() *window { return w }

// skipTo drops the text up to a position. If that is beyond the window, the source must skip to it too.
func (w *window) skipTo(offset, lines int64) {
	w.countLines(w.end)
	w.lines += lines
	if offset > w.reach() {
		w.Head = w.Head[:0]
		w.offset = offset
		w.shortRead = seamSize
	}
	w.start = int(offset - w.offset)
	w.end = w.start
	w.counted = w.start
}

// reach returns the position of what the source gives next.
func (w *window) reach() int64 { return w.offset + int64(len(w.Head)) }

// enter takes a text as if the file ended with it.
func (w *window) enter(text []byte, offset int64, start int) {
	*w = window{Text: Text{Head: text}, offset: offset, start: start, end: start}
}

func (r *JSON) position() position { return position{r.offset + int64(r.end), r.place} }

func (r *JSON) moveTo(p position, lines int64) {
	r.skipTo(p.offset, lines)
	r.place = p.place
}

// opening expects each record to begin as the next one does: after the same indent, or else with the same key.
func (r *JSON) opening() (opening, bool) {
	const longestMark = 200
	o := opening{mark: []byte("\n{"), skip: 1}
	if r.place != outside {
		o.place = afterComma
	}
	ahead := r.Head[r.end:min(len(r.Head), r.end+longestMark)]
	brace := bytes.IndexByte(ahead, '{')
	if brace < 0 {
		return o, r.Records == ""
	}
	if newline := bytes.LastIndexByte(ahead[:brace], '\n'); newline >= 0 {
		o.mark = bytes.Clone(ahead[newline : brace+1])
		o.skip = brace - newline
	} else {
		o.mark = bytes.Clone(ahead[:max(brace, bytes.IndexByte(ahead, ':'))+1])
		o.skip = brace
	}
	return o, r.Records == ""
}

func (r *JSON) fork(earlier divisible) divisible {
	other, ok := earlier.(*JSON)
	if !ok {
		other = new(JSON)
	}
	other.parser.budget = Budget{Memory: r.Budget.Memory}
	return other
}

func (r *JSON) enter(text []byte, offset int64, start int, at place) {
	r.window.enter(text, offset, start)
	r.place = at
}

func (r *CSV) position() position { return position{offset: r.offset + int64(r.end)} }

func (r *CSV) moveTo(p position, lines int64) { r.skipTo(p.offset, lines) }

func (r *CSV) opening() (opening, bool) {
	if bytes.IndexByte(r.Head, '\n') < 0 {
		return opening{mark: []byte("\r")}, true
	}
	return opening{mark: []byte("\n")}, true
}

func (r *CSV) fork(earlier divisible) divisible {
	other := *r
	other.grid = Grid{}
	if earlier, ok := earlier.(*CSV); ok {
		other.grid = earlier.grid
	}
	other.pace = pace{lastTaken: gridCells}
	other.window = window{}
	other.dropBuffers()
	// Only the file's reader knows which row is the last, so a possible total is a fault here.
	if other.Totals == "skip" {
		other.Totals = ""
	}
	return &other
}

func (r *CSV) enter(text []byte, offset int64, start int, _ place) {
	r.window.enter(text, offset, start)
}
