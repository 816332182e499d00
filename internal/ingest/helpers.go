package ingest

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/shred"
)

const (
	// pieceSize is how much text a helper reads at a time, and pieceRowBytes the most that it makes of it.
	pieceSize     = 512 << 10
	pieceRowBytes = 8 * pieceSize
	// largeText is how far into a file its reader asks for help.
	largeText = 64 << 10
)

// offerTaker takes the records that a reader offers, as far as it can and up to a position.
type offerTaker interface {
	takeOffers(reader record.Offerer, until int64) error
}

// helpers share the reading of one large file at a time. Leader is what takes that file's records.
type helpers[Leader offerTaker] struct {
	taken     atomic.Bool
	leader    Leader
	lookahead record.Lookahead
}

// configure allows a piece for each core and one more, within an eighth of the memory.
func (h *helpers[Leader]) configure(memory int64, columns int, newHelper func() record.Helper) {
	cores := runtime.GOMAXPROCS(0)
	pieces := min(cores+1, int(memory/8/(pieceRowBytes+int64(columns)*columnBytes)))
	h.lookahead = record.Lookahead{Pieces: pieces, PieceSize: pieceSize, NewHelper: newHelper}
	h.taken.Store(cores == 1 || pieces < 2)
}

// read is o.read, except that the leader's offers and the helpers take most records in the place of visit.
// The helpers may be nil.
func (h *helpers[Leader]) read(
	ctx context.Context, o *opener, f *file, leader Leader, visit func([]record.Token, *record.Fault) error,
) error {
	if h == nil {
		return o.read(ctx, f, visit)
	}
	asked := false
	helped := false
	defer func() {
		if helped {
			h.lookahead.Stop()
			h.taken.Store(false)
		}
	}()
	return o.read(ctx, f, func(tokens []record.Token, fault *record.Fault) error {
		if err := visit(tokens, fault); err != nil {
			return err
		}
		_, end := o.reader.Span()
		// Helpers and offers keep a reference to the text, which must not outlive its file if it held a huge record.
		huge := o.reserved == o.shared.size
		if !asked && !huge && end >= largeText && !h.taken.Load() && !h.taken.Swap(true) {
			asked = true
			h.leader = leader
			helped = h.lookahead.Start(o.reader)
			h.taken.Store(helped)
		}
		// The reader comes back here now and then, in case the helpers have become free.
		until := end + pieceSize/2
		if helped {
			if err := h.lookahead.Skip(); err != nil {
				return err
			}
			until = h.lookahead.NextPiece()
		}
		reader, offers := o.reader.(record.Offerer)
		if !offers || fault != nil || huge {
			return nil
		}
		return leader.takeOffers(reader, until)
	})
}

func (w *worker) takeOffers(reader record.Offerer, until int64) error {
	for more := true; more; {
		more = reader.Offer(until, w.shredder)
		if err := w.flushFrom(4 * flushBytes); err != nil {
			return err
		}
	}
	return nil
}

// surveyor is the survey of the files of one goroutine.
type surveyor struct{ *shred.Survey }

func (s surveyor) takeOffers(reader record.Offerer, until int64) error {
	for reader.Offer(until, s) {
	}
	return nil
}

// errNotSurveyed leaves an ambiguous value to the worker, which may read the file again to settle it.
var errNotSurveyed = errors.New("only the file's worker surveys it")

// loadHelper shreds a piece of a worker's file.
type loadHelper struct {
	*load
	shredder *shred.Shredder
}

func (l *load) newHelper() record.Helper {
	h := &loadHelper{load: l, shredder: l.newShredder()}
	h.shredder.Survey = func() (*shred.Survey, error) { return nil, errNotSurveyed }
	return h
}

func (h *loadHelper) Begin() {
	h.shredder.Clear()
	h.shredder.Follow(h.helpers.leader.shredder)
}

func (h *loadHelper) Add(tokens []record.Token) bool {
	return h.shredder.Bytes() < pieceRowBytes && h.shredder.Add(tokens) == nil
}

func (h *loadHelper) AddGrid(grid *record.Grid) int {
	if h.shredder.Bytes() >= pieceRowBytes {
		return 0
	}
	return h.shredder.AddGrid(grid)
}

func (h *loadHelper) AddJSON(text []byte, i int) int {
	if h.shredder.Bytes() >= pieceRowBytes {
		return -1
	}
	return h.shredder.AddJSON(text, i)
}

func (h *loadHelper) Adopt() (bool, error) {
	w := h.helpers.leader
	if !h.shredder.Follows(w.shredder) {
		return false, nil
	}
	if err := w.flush(); err != nil {
		return false, err
	}
	return true, h.writeRows(&h.shredder.Rows)
}

// surveyHelper surveys a piece of a file.
type surveyHelper struct {
	run     *run
	helpers *helpers[surveyor]
	*shred.Survey
}

func (h *surveyHelper) Begin() { h.Survey = h.run.newSurvey() }

func (h *surveyHelper) Add(tokens []record.Token) bool {
	h.Survey.Add(tokens, nil)
	return true
}

func (h *surveyHelper) Adopt() (bool, error) {
	h.helpers.leader.Merge(h.Survey)
	return true, nil
}
