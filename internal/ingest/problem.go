package ingest

import (
	"errors"
	"fmt"

	"github.com/desilt/desilt/internal/ingest/record"
)

var (
	// errMoving means that a file is no longer as it was listed.
	errMoving = errors.New("the file changed while it was read")
	// errTorn means that the part of a file that was loaded now ends within a record.
	errTorn = fmt.Errorf("%w: its last loaded record has grown", errMoving)
	// errEnough stops the reading of a file.
	errEnough = errors.New("enough was read")
)

// problem is a fault and its place.
type problem struct {
	record.Fault
	path string
	// line is 0 if the fault has none, and unit is "line" or "row".
	line int64
	unit string
	text []byte
}

func (p *problem) Error() string {
	place, advice := p.path, ""
	if p.line > 0 {
		place = fmt.Sprintf("%s, %s %d", p.path, p.unit, p.line)
	}
	if p.Scope != record.Undecided {
		advice = " (correct the file, or set what is bad aside with --rejects DIR)"
	}
	return place + ": " + p.Cause + advice
}

// unlessContent drops the errors that loading the file will meet again, and deal with.
func unlessContent(err error) error {
	if _, ok := errors.AsType[*problem](err); ok || errors.Is(err, errMoving) || errors.Is(err, errEnough) {
		return nil
	}
	return err
}
