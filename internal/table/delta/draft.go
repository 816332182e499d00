package delta

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/google/uuid"
)

const (
	engineName        = "Desilt"
	rowTrackingDomain = "delta.rowTracking"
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

// stamp fills in all that depends on the version that a draft follows.
func (s *snapshot) stamp(ctx context.Context, d *draft) error {
	d.info.Timestamp = s.table.options.Now().UnixMilli()
	d.info.EngineInfo = engineName
	d.info.TxnID = uuid.NewString()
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
			rare.baseRowID = new(highest + 1)
			rare.rowCommit = new(s.version + 1)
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

func (d *draft) write(w io.Writer) error {
	buffer := append(marshal(jsonObject{"commitInfo": d.info}), '\n')
	for name, action := range d.actions() {
		buffer = append(append(buffer, marshal(jsonObject{name: action})...), '\n')
	}
	emit := func(a *fileAction) (err error) {
		buffer = a.appendLine(buffer)
		if len(buffer) >= blockSize/4 {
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
			a.remove = true
			a.time = d.info.Timestamp
			return emit(a)
		})
		if err != nil {
			return err
		}
	}
	_, err := w.Write(buffer)
	return err
}
