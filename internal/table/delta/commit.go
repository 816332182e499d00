package delta

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/table"
)

const (
	engineName        = "Desilt"
	rowTrackingDomain = "delta.rowTracking"

	maxRaces = 200
	// maxSends is how often one version is sent while the store gives no clear answer.
	maxSends        = 3
	readBackTimeout = time.Minute
)

type commitInfo struct {
	InCommitTimestamp int64             `json:"inCommitTimestamp,omitempty"`
	Timestamp         int64             `json:"timestamp"`
	Operation         string            `json:"operation"`
	Parameters        map[string]string `json:"operationParameters"`
	ReadVersion       *int64            `json:"readVersion,omitempty"`
	IsolationLevel    string            `json:"isolationLevel"`
	IsBlindAppend     bool              `json:"isBlindAppend"`
	Metrics           map[string]string `json:"operationMetrics,omitempty"`
	Tags              map[string]string `json:"tags,omitempty"`
	EngineInfo        string            `json:"engineInfo"`
	TxnID             string            `json:"txnId"`
}

// draft is the content of one attempt to commit.
type draft struct {
	header
	info commitInfo
	// adds get their row ids when the draft is stamped, if they have none.
	adds []fileAction
	// removes streams the remove actions, of which there may be millions.
	removes func(visit func(*fileAction) error) error
}

// commit publishes what prepare drafts on the newest snapshot, and drafts again
// after each lost race. It returns the new version, or -1 if prepare drafts nothing.
func (t *Table) commit(ctx context.Context, latest func(context.Context) (*snapshot, error), prepare func(*snapshot) (*draft, error)) (int64, error) {
	for race := range maxRaces {
		s, err := latest(ctx)
		if err != nil {
			return -1, err
		}
		d, err := prepare(s)
		if d == nil || err != nil {
			return -1, err
		}
		if err := s.stamp(ctx, d); err != nil {
			return -1, err
		}
		if won, err := t.publish(ctx, s.version+1, d); err != nil {
			return -1, err
		} else if won {
			return s.version + 1, nil
		}
		// Jitter keeps two writers from losing in step.
		time.Sleep(rand.N(time.Duration(min(race, 50)+1) * time.Millisecond))
	}
	return -1, failure.Conflictf("other writers of %s committed first %d times in a row; run the command again", t.location, maxRaces)
}

// stamp fills in all that depends on the version that a draft follows.
func (s *snapshot) stamp(ctx context.Context, d *draft) error {
	d.info.Timestamp = s.table.options.Now().UnixMilli()
	d.info.EngineInfo, d.info.TxnID = engineName, uuid.NewString()
	if s.version >= 0 {
		d.info.ReadVersion = &s.version
	}
	if s.supports("inCommitTimestamp") && s.enabled("delta.enableInCommitTimestamps") {
		previous, err := s.inCommitTimestamp(ctx)
		if err != nil {
			return err
		}
		d.info.InCommitTimestamp = max(d.info.Timestamp, previous+1)
	}
	if s.preservesRowIDs() {
		d.info.Tags = map[string]string{"delta.rowTracking.preserved": "true"}
	}
	if s.assignsRowIDs() {
		return s.assignRowIDs(d)
	}
	return nil
}

func (s *snapshot) inCommitTimestamp(ctx context.Context) (int64, error) {
	line, err := s.table.firstLine(ctx, s.version)
	if err != nil {
		return 0, err
	}
	stamp := lookupCount(line, "commitInfo", "inCommitTimestamp")
	if stamp < 0 {
		return 0, corrupt(s.table.commitPath(s.version), errors.New("it does not start with an in-commit timestamp"))
	}
	return stamp, nil
}

func (s *snapshot) highestRowID() (int64, error) {
	d, found := s.domains[rowTrackingDomain]
	if !found {
		return -1, nil
	}
	mark := scanner{data: lookup([]byte(d.Configuration), "rowIdHighWaterMark")}
	if highest := mark.integer(); mark.err == nil {
		return highest, nil
	}
	return 0, fmt.Errorf("the highest row id cannot be read from the domain %s", rowTrackingDomain)
}

func (s *snapshot) assignRowIDs(d *draft) error {
	before, err := s.highestRowID()
	highest := before
	for i := range d.adds {
		if rare := d.adds[i].extras(); rare.baseRowID == nil {
			rare.baseRowID, rare.rowCommit = new(highest+1), new(s.version+1)
			d.adds[i].setExtras(rare)
			highest += d.adds[i].rows
		}
	}
	if highest > before {
		config := fmt.Sprintf(`{"rowIdHighWaterMark":%d}`, highest)
		d.domains = append(d.domains, domain{Domain: rowTrackingDomain, Configuration: config})
	}
	return err
}

// publish tries to create a version, and reports whether that version is ours.
func (t *Table) publish(ctx context.Context, version int64, d *draft) (won bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	// Once sent, a commit must be resolved, even after Ctrl-C.
	resolving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(readBackTimeout, stop) })()
	for range maxSends {
		if err = t.store.CreateIfAbsent(resolving, t.commitPath(version), d.write); err == nil {
			return true, nil
		}
		// Even "it exists" may be the answer to a resend of our own request.
		if line, readErr := t.firstLine(resolving, version); readErr == nil {
			return bytes.Contains(line, []byte(d.info.TxnID)), nil
		} else if !errors.Is(readErr, fs.ErrNotExist) {
			err = fmt.Errorf("%w, and then %w", err, readErr)
		}
	}
	return false, fmt.Errorf("writing %s failed (%w): %w; the table is readable either way, so run the command again",
		t.commitPath(version), err, table.ErrOutcomeUnknown)
}

// firstLine returns the start of a commit, where writers put commitInfo.
func (t *Table) firstLine(ctx context.Context, version int64) ([]byte, error) {
	source, err := t.store.Open(ctx, t.commitPath(version))
	if err == nil {
		defer source.Close()
		var line []byte
		line, err = bufio.NewReader(io.LimitReader(source, maxLineSize)).ReadBytes('\n')
		if err == nil || errors.Is(err, io.EOF) && len(line) > 0 {
			return line, nil
		}
	}
	return nil, fmt.Errorf("reading the log file %s: %w", t.commitPath(version), err)
}

func (d *draft) write(w io.Writer) error {
	buffer := append(marshal(jsonObject{"commitInfo": d.info}), '\n')
	for name, action := range d.actions() {
		buffer = append(append(buffer, marshal(jsonObject{name: action})...), '\n')
	}
	emit := func(a *fileAction) (err error) {
		if buffer = a.appendLine(buffer); len(buffer) >= blockSize/4 {
			_, err = w.Write(buffer)
			buffer = buffer[:0]
		}
		return err
	}
	for i := range d.adds {
		if err := emit(&d.adds[i]); err != nil {
			return err
		}
	}
	if d.removes != nil {
		err := d.removes(func(a *fileAction) error {
			a.remove, a.time = true, d.info.Timestamp
			return emit(a)
		})
		if err != nil {
			return err
		}
	}
	_, err := w.Write(buffer)
	return err
}
