package ingest

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/desilt/desilt/internal/ingest/record"
)

// errUnfinished means that the last cell of a CSV file may be half of a value.
var errUnfinished = fmt.Errorf("%w: its last line has no line end", errMoving)

// checkLastLine makes a recent CSV file wait for its last line end. A JSON record or a compressed stream needs
// no such check, since it shows where it ends.
func (o *opener) checkLastLine(ctx context.Context, f *file, content record.Text) error {
	if !f.mayGrow || time.Since(f.Modified) >= cutPatience {
		return nil
	}
	tail := content.Head
	if content.Rest != nil {
		tail = make([]byte, 2)
		if err := o.store.ReadAt(ctx, f.Path, tail, f.Size-int64(len(tail))); err != nil {
			return errMoving // Reading on tells an outage from a file that has shrunk.
		}
	}
	// In UTF-16, a zero byte may follow the line end.
	tail = bytes.TrimSuffix(tail, []byte{0})
	if bytes.HasSuffix(tail, []byte("\n")) || bytes.HasSuffix(tail, []byte("\r")) {
		return nil
	}
	f.unfinished = true
	return errUnfinished
}

// explainUnfinished says why files wait that nobody seems to be writing.
func (r *run) explainUnfinished(files []*file) {
	for _, f := range files {
		if f.unfinished && f.waiting {
			r.warn(f.Path + " waits until it is five minutes old, because its last line has no line end and may be " +
				"half written; if such files are complete, load them now with --settle 0s")
			return
		}
	}
}
