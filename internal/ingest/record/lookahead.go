package record

import (
	"bytes"
	"io"
)

// Helper takes the records of one piece of a file at a time. No two of its methods run at once.
type Helper interface {
	// Begin empties it for another piece.
	Begin()
	// Add runs on a goroutine of its own. It returns false to leave this record and the rest to the file's reader.
	Add(tokens []Token) bool
	// Taker runs on that goroutine too.
	Taker
	// Adopt hands on the added records as the file's next ones, or returns false to have them read again.
	Adopt() (bool, error)
}

// Lookahead lets other cores read the text that lies ahead of a JSON or CSV reader.
//
// The text is cut into pieces of one size. Each guesses where a record starts, reads that record to get into step,
// and gives the following ones to a Helper, up to the first that is faulty or not wholly its own. A guess can be
// wrong, as within a quoted line break. So the file's reader reads on by itself, and skips a piece's records only
// if one of its own ends exactly where they begin. Every fault and every line number is therefore the reader's.
type Lookahead struct {
	// Pieces is how many are read ahead.
	Pieces, PieceSize int
	NewHelper         func() Helper

	reader divisible
	window *window
	// opening is what comes before a record, or begins it.
	opening opening
	source  io.Reader
	// err is what ended the source, and offset the position of the next piece.
	err    error
	offset int64
	// queue is in the file's order. The reader has the text of the first given, and is past the first passed.
	queue         []*piece
	given, passed int
	spare         []*piece
}

// Start begins to read ahead of a reader that has returned a record. It reports whether there is any use in that.
func (l *Lookahead) Start(reader Reader) bool {
	text, ok := reader.(divisible)
	if !ok || text.view().Rest == nil {
		return false
	}
	l.opening, ok = text.opening()
	if !ok {
		return false
	}
	l.reader = text
	l.window = text.view()
	l.source = l.window.Rest
	l.err = nil
	l.offset = l.window.reach()
	l.window.Rest = l
	l.fill()
	return true
}

// Stop waits for the helpers. It must follow a successful Start, and the reader is of no more use after it.
func (l *Lookahead) Stop() {
	for _, p := range l.queue {
		p.wait()
	}
	l.spare = append(l.spare, l.queue...)
	l.queue = nil
	l.given = 0
	l.passed = 0
	l.source = nil
}

// Skip moves the reader past the records that a helper has ready. It is called after each record.
func (l *Lookahead) Skip() error {
	_, end := l.window.Span()
	for l.passed < len(l.queue) && end > l.queue[l.passed].offset {
		p := l.queue[l.passed]
		p.wait()
		if end < p.from.offset {
			return nil
		}
		l.passed++
		if p.from == l.reader.position() && p.to != p.from {
			return l.adopt(p)
		}
	}
	return nil
}

func (l *Lookahead) adopt(p *piece) error {
	adopted, err := p.helper.Adopt()
	if !adopted || err != nil {
		return err
	}
	if p.to.offset > l.window.reach() {
		p.unread = p.text.Bytes()[p.to.offset-p.offset:]
	}
	l.reader.moveTo(p.to, p.lines)
	return nil
}

// NextPiece returns the position from which the reader must call Skip after every record.
func (l *Lookahead) NextPiece() int64 {
	if l.passed == len(l.queue) {
		return l.offset
	}
	return l.queue[l.passed].offset
}

// Read gives the reader the text of the pieces, and then the source's error.
func (l *Lookahead) Read(dst []byte) (int, error) {
	l.recycle()
	l.fill()
	if l.given == len(l.queue) {
		return 0, l.err
	}
	p := l.queue[l.given]
	n := copy(dst, p.unread)
	p.unread = p.unread[n:]
	if len(p.unread) == 0 {
		l.given++
	}
	return n, nil
}

// recycle frees the pieces that the reader is done with. While it takes in a very long record, that is most of them.
func (l *Lookahead) recycle() {
	l.passed = max(l.passed, l.given-2*windowSize/l.PieceSize)
	for l.passed > 0 && l.given > 0 {
		l.queue[0].wait()
		l.spare = append(l.spare, l.queue[0])
		l.queue = l.queue[1:]
		l.passed--
		l.given--
	}
}

// fill reads the source on the reader's goroutine, which is thus the only one to use it.
func (l *Lookahead) fill() {
	for l.err == nil && len(l.queue)-l.given < l.Pieces {
		p := l.sparePiece()
		p.text.Reset()
		p.text.Grow(l.PieceSize + bytes.MinRead)
		size, err := p.text.ReadFrom(io.LimitReader(l.source, int64(l.PieceSize)))
		l.err = err
		if err == nil && size < int64(l.PieceSize) {
			l.err = io.EOF
		}
		p.start(l.reader.fork(p.reader), l.opening, l.offset)
		l.offset += size
		l.queue = append(l.queue, p)
	}
}

func (l *Lookahead) sparePiece() *piece {
	last := len(l.spare) - 1
	if last < 0 {
		return &piece{helper: l.NewHelper()}
	}
	p := l.spare[last]
	l.spare = l.spare[:last]
	return p
}
