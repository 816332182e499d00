package delta

import (
	"encoding/json"
	"iter"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

type protocol struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	MinWriterVersion int      `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero"`
	WriterFeatures   []string `json:"writerFeatures,omitzero"`
}

type metadata struct {
	ID          string  `json:"id"`
	Name        *string `json:"name,omitempty"`
	Description *string `json:"description,omitempty"`
	Format      struct {
		Provider string            `json:"provider"`
		Options  map[string]string `json:"options"`
	} `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	CreatedTime      *int64            `json:"createdTime,omitempty"`
	Configuration    map[string]string `json:"configuration"`
}

type transaction struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated *int64 `json:"lastUpdated,omitempty"`
}

type domain struct {
	Domain        string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

type sidecar struct {
	Path        string `json:"path"`
	SizeInBytes int64  `json:"sizeInBytes"`
}

// header holds the actions that are not about files.
type header struct {
	// commitInfo stays as written, because writers may put anything in it.
	commitInfo   json.RawMessage
	protocol     *protocol
	metadata     *metadata
	transactions []transaction
	domains      []domain
	sidecars     []sidecar
}

// merge adds actions that come later.
func (h *header) merge(later *header) {
	if later.commitInfo != nil {
		h.commitInfo = later.commitInfo
	}
	if later.protocol != nil {
		h.protocol = later.protocol
	}
	if later.metadata != nil {
		h.metadata = later.metadata
	}
	h.transactions = append(h.transactions, later.transactions...)
	h.domains = append(h.domains, later.domains...)
	h.sidecars = append(h.sidecars, later.sidecars...)
}

// fileAction is an add or a remove. Millions may be held, so rare fields are kept apart.
type fileAction struct {
	// path is a URI, as logged.
	path string
	// partition is the JSON object of partition values, as logged.
	partition string
	stats     string
	// size and rows are -1 if unknown.
	size, rows int64
	// time is the modificationTime of an add, or the deletionTimestamp of a remove (0 if absent).
	time               int64
	remove, dataChange bool
	rare               *rareFields
}

type rareFields struct {
	// tags is a JSON object.
	tags                 string
	provider             string
	vector               *vector
	baseRowID, rowCommit *int64
}

func (a *fileAction) extras() rareFields {
	if a.rare == nil {
		return rareFields{}
	}
	return *a.rare
}

func (a *fileAction) setExtras(rare rareFields) {
	a.rare = nil
	if rare != (rareFields{}) {
		a.rare = new(rare)
	}
}

// appendLine appends the action as a line of a commit.
func (a *fileAction) appendLine(dst []byte) []byte {
	if a.remove {
		dst = strconv.AppendInt(append(dst, `{"remove":{"deletionTimestamp":`...), a.time, 10)
		dst = append(dst, `,"extendedFileMetadata":true`...)
	} else {
		dst = strconv.AppendInt(append(dst, `{"add":{"modificationTime":`...), a.time, 10)
	}
	dst = strconv.AppendBool(append(dst, `,"dataChange":`...), a.dataChange)
	dst = strconv.AppendInt(append(dst, `,"size":`...), a.size, 10)
	if a.stats != "" {
		dst = appendQuoted(append(dst, `,"stats":`...), a.stats)
	}
	return append(a.appendIdentity(append(dst, ',')), "}}\n"...)
}

// appendIdentity appends the members that a later action on the same file must repeat.
func (a *fileAction) appendIdentity(dst []byte) []byte {
	if a.path != "" {
		dst = append(appendQuoted(append(dst, `"path":`...), a.path), ',')
	}
	dst = append(append(dst, `"partitionValues":`...), a.partition...)
	rare := a.extras()
	if rare.vector != nil {
		dst = append(append(dst, `,"deletionVector":`...), marshal(rare.vector)...)
	}
	if rare.baseRowID != nil {
		dst = strconv.AppendInt(append(dst, `,"baseRowId":`...), *rare.baseRowID, 10)
	}
	if rare.rowCommit != nil {
		dst = strconv.AppendInt(append(dst, `,"defaultRowCommitVersion":`...), *rare.rowCommit, 10)
	}
	if rare.tags != "" {
		dst = append(append(dst, `,"tags":`...), rare.tags...)
	}
	if rare.provider != "" && !a.remove {
		dst = appendQuoted(append(dst, `,"clusteringProvider":`...), rare.provider)
	}
	return dst
}

// appendQuoted appends a JSON string. Bytes that are not UTF-8 become U+FFFD.
func appendQuoted[T string | []byte](dst []byte, text T) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

// marshal encodes the package's own plain types, which cannot fail.
func marshal(v any) []byte {
	data, _ := json.Marshal(v)
	return data
}

// actions yields the table's state that the header holds, by the names of the actions.
func (h *header) actions() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		if h.protocol != nil && !yield("protocol", h.protocol) {
			return
		}
		if h.metadata != nil && !yield("metaData", h.metadata) {
			return
		}
		for _, txn := range h.transactions {
			if !yield("txn", txn) {
				return
			}
		}
		for _, d := range h.domains {
			if !yield("domainMetadata", d) {
				return
			}
		}
	}
}
