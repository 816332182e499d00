package ingest

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/store"
)

// rejectBuffer holds lines for the rejects file.
type rejectBuffer struct {
	lines []byte
	count int64
}

func (b *rejectBuffer) add(p *problem) {
	line, _ := json.Marshal(struct { // Strings and numbers always encode.
		File   string `json:"file"`
		Line   int64  `json:"line,omitempty"`
		Whole  bool   `json:"whole_file,omitempty"`
		Error  string `json:"error"`
		Record string `json:"record,omitempty"`
	}{p.path, p.line, p.Scope == record.WholeFile, p.Cause, string(p.text)})
	b.lines = append(b.lines, line...)
	b.lines = append(b.lines, '\n')
	b.count++
}

// rejects is the file that takes what one batch sets aside. It is made only if there is something.
type rejects struct {
	ctx   context.Context
	store store.Store
	path  string
	// countOnly is for a pass that will not be committed.
	countOnly bool

	mutex  sync.Mutex
	writer store.Writer
	count  int64
}

// newRejects returns nil if bad records are errors.
func (r *run) newRejects(ctx context.Context, countOnly bool) *rejects {
	if r.Rejects.Store == nil {
		return nil
	}
	name := fmt.Sprintf("rejects-%s-%s.jsonl", time.Now().UTC().Format("20060102T150405Z"), uuid.NewString()[:8])
	return &rejects{ctx: ctx, store: r.Rejects.Store, path: store.Join(r.Rejects.Location, name), countOnly: countOnly}
}

// write empties the buffer into the file.
func (r *rejects) write(b *rejectBuffer) (err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	lines := b.lines
	r.count += b.count
	*b = rejectBuffer{lines: lines[:0]}
	if r.countOnly {
		return nil
	}
	if r.writer == nil {
		r.writer, err = r.store.Create(r.ctx, r.path)
		if err != nil {
			return err
		}
	}
	_, err = r.writer.Write(lines)
	return err
}

func (r *rejects) close() error {
	if r == nil || r.writer == nil {
		return nil
	}
	return r.writer.Close()
}

// discard removes the file of a batch that was not committed.
func (r *rejects) discard(ctx context.Context) {
	if r != nil && r.writer != nil {
		r.writer.Abort()
		r.store.Delete(ctx, []string{r.path})
	}
}
