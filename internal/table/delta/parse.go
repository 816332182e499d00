package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// block is a run of whole lines of a JSON log file.
type block struct {
	header
	files []fileAction
	// changes are the files of the change data feed.
	changes []fileAction
	lines   int
	// weight is roughly the memory held.
	weight int64
}

type parser struct {
	scanner
	keepStats bool
	interned  map[string]string
	scratch   []byte
}

// parseBlock copies what it keeps. After an error, lines is the number of the line at fault.
func parseBlock(data []byte, keepStats bool) (*block, error) {
	b := &block{}
	p := parser{keepStats: keepStats}
	b.files = make([]fileAction, 0, min(bytes.Count(data, []byte{'\n'}), len(data)/16))
	for line := range bytes.Lines(data) {
		b.lines++
		// A zeroed disk block could join two strings and swallow the actions between them.
		if bytes.IndexByte(line, 0) >= 0 {
			return b, errors.New("it holds zero bytes")
		}
		p.scanner = scanner{data: line}
		for p.peek() != 0 {
			p.action(b)
		}
		if p.err != nil {
			return b, p.err
		}
	}
	b.weight = int64(len(b.commitInfo) + 400 + 250*len(b.changes))
	for i := range b.files {
		b.weight += int64(100 + len(b.files[i].path) + len(b.files[i].stats))
		if rare := b.files[i].rare; rare != nil {
			b.weight += int64(150 + len(rare.tags))
		}
	}
	return b, nil
}

func (p *parser) action(b *block) {
	for name := range p.members() {
		switch string(name) {
		case "add", "remove":
			a := p.file(name[0] == 'r')
			if err := a.validate(); p.err == nil {
				p.err = err
			}
			b.files = append(b.files, a)
		case "cdc":
			b.changes = append(b.changes, p.file(false))
		default:
			value := p.value()
			if p.err == nil {
				p.err = b.decode(string(name), value)
			}
		}
	}
	if p.err != nil {
		p.pos = len(p.data)
	}
}

// decode takes in one action. Unknown ones are ignored, as the protocol asks.
func (h *header) decode(name string, value []byte) (err error) {
	switch name {
	case "commitInfo":
		h.commitInfo = bytes.Clone(value)
	case "protocol":
		h.protocol = new(protocol)
		err = json.Unmarshal(value, h.protocol)
	case "metaData":
		h.metadata = new(metadata)
		err = json.Unmarshal(value, h.metadata)
	case "txn":
		err = decodeOnto(&h.transactions, value)
	case "domainMetadata":
		err = decodeOnto(&h.domains, value)
	case "sidecar":
		err = decodeOnto(&h.sidecars, value)
	}
	if err != nil {
		return fmt.Errorf("bad %s action: %w", name, err)
	}
	return nil
}

func decodeOnto[T any](list *[]T, value []byte) error {
	var item T
	err := json.Unmarshal(value, &item)
	*list = append(*list, item)
	return err
}

func (p *parser) file(remove bool) fileAction {
	a := fileAction{remove: remove, size: -1, rows: -1, partition: "{}"}
	var rare rareFields
	for name := range p.members() {
		switch string(name) {
		case "path":
			a.path = string(p.text())
		case "partitionValues":
			a.partition = p.intern(p.object())
		case "size":
			a.size = p.integer()
		case "modificationTime", "deletionTimestamp":
			a.time = p.integer()
		case "dataChange":
			a.dataChange = p.boolean()
		case "stats":
			quoted := p.quoted()
			if !remove {
				p.stats(&a, quoted)
			}
		case "tags":
			tags := p.object()
			if len(tags) > len("{}") && !remove {
				rare.tags = string(tags)
			}
		case "deletionVector":
			rare.vector = p.vector()
		case "baseRowId":
			rare.baseRowID = new(p.integer())
		case "defaultRowCommitVersion":
			rare.rowCommit = new(p.integer())
		case "clusteringProvider":
			rare.provider = string(p.text())
		default:
			p.value()
		}
	}
	a.setExtras(rare)
	return a
}

func (a *fileAction) validate() error {
	switch {
	case a.path == "":
		return errors.New("a file action has no path")
	case a.size < 0 && !a.remove:
		return fmt.Errorf("the add action of %s has no size", a.path)
	}
	return nil
}

// stats treats statistics that cannot be read as absent, as other readers do.
func (p *parser) stats(a *fileAction, quoted []byte) {
	if rest, usual := bytes.CutPrefix(quoted, []byte(`"{\"numRecords\":`)); usual && !p.keepStats {
		a.rows = lookupCount(rest)
		return
	}
	var err error
	p.scratch, err = jsontext.AppendUnquote(p.scratch[:0], quoted)
	if err != nil {
		return
	}
	a.rows = lookupCount(p.scratch, "numRecords")
	if p.keepStats {
		a.stats = string(p.scratch)
	}
}

func (s *scanner) vector() *vector {
	v := new(vector)
	for name := range s.members() {
		switch string(name) {
		case "storageType":
			v.StorageType = string(s.text())
		case "pathOrInlineDv":
			v.PathOrInline = string(s.text())
		case "offset":
			v.Offset = new(s.integer())
		case "sizeInBytes":
			v.SizeInBytes = s.integer()
		case "cardinality":
			v.Cardinality = s.integer()
		default:
			s.value()
		}
	}
	return v
}

func (p *parser) intern(text []byte) string {
	known, found := p.interned[string(text)]
	if !found {
		if p.interned == nil {
			p.interned = map[string]string{}
		}
		known = string(text)
		p.interned[known] = known
	}
	return known
}
