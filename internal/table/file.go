package table

import "github.com/desilt/desilt/internal/schema"

// File is a live data file. Its JSON form has all that is needed to rewrite
// and then remove it, on any machine, except the runs of its deletes.
type File struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Modified is when the file arrived, in milliseconds since 1970.
	Modified int64 `json:"modified"`
	// Sequence orders files by arrival where the format records it; Modified breaks ties.
	Sequence int64 `json:"sequence,omitempty"`
	// Rows counts deleted rows too. It is -1 if unknown.
	Rows int64 `json:"rows"`
	// DeletedRows is exact for deletion vectors and an estimate otherwise.
	DeletedRows int64 `json:"deleted_rows,omitempty"`
	// Deletes must not be changed. One of them can stand for thousands of delete files.
	Deletes []*Delete `json:"deletes,omitempty"`
	// Lineage is set where the table tracks rows.
	Lineage *Lineage `json:"lineage,omitempty"`
	// Constants gives, by field id, the encoded value of columns that the file may lack.
	Constants map[int32][]byte `json:"constants,omitempty"`
	// Ordered is the order, as Order.String spells it, that the file is marked as written in.
	Ordered string `json:"ordered,omitempty"`
	// Pinned, if set, is why the file must not be rewritten.
	Pinned string `json:"pinned,omitempty"`
	// Handle is what else the format needs to remove the file.
	Handle string `json:"handle,omitempty"`

	Partition *Partition `json:"-"`
	// Bounds has the range of each column that Scan.Bounds names, in the same order.
	Bounds []Range `json:"-"`
}

// Range encloses a column's values in one file. A nil end is unknown.
type Range struct {
	Min, Max schema.Value
	// Nulls is -1 if unknown.
	Nulls int64
}

// Lineage gives the row id and version for those rows of a file that do not store them.
type Lineage struct {
	FirstRowID int64 `json:"first_row_id"`
	Version    int64 `json:"version"`
}

// DeleteKind is a way of recording deleted rows.
type DeleteKind string

// The ways of recording deleted rows.
const (
	// DeletionVector is a Roaring bitmap of positions, framed alike in Delta and Puffin files.
	DeletionVector DeleteKind = "vector"
	// PositionDeletes is a Parquet file of data file paths and positions.
	PositionDeletes DeleteKind = "positions"
	// EqualityDeletes is a Parquet file of key values.
	EqualityDeletes DeleteKind = "equality"
)

// Delete says where some deleted rows of a file are recorded.
type Delete struct {
	Kind DeleteKind `json:"kind"`
	Path string     `json:"path,omitempty"`
	// Offset and Size span a vector with its length prefix and checksum, or a whole Parquet file.
	Offset int64 `json:"offset,omitempty"`
	Size   int64 `json:"size,omitempty"`
	// Inline is a vector's magic number and bitmap, in place of Path.
	Inline []byte `json:"inline,omitempty"`
	// Rows is the number of positions in a vector. For equality deletes it is the number of keys, or 0 if unknown.
	Rows int64 `json:"rows,omitempty"`
	// Target is the data file's path as position deletes spell it.
	Target string `json:"target,omitempty"`
	// Keys are the columns of equality deletes, within their structs.
	Keys []schema.Field `json:"keys,omitempty"`
	// Run, if set, has the delete files that this stands for, from First on. Path is then empty.
	Run   *DeleteRun `json:"-"`
	First int        `json:"first,omitempty"`
	// RunNumber takes the place of Run in a plan's file.
	RunNumber int `json:"run,omitempty"`
}

// NewFile is a data file that we wrote.
type NewFile struct {
	Path    string        `json:"path"`
	Size    int64         `json:"size"`
	Rows    int64         `json:"rows"`
	Columns []ColumnStats `json:"columns"`
	// RowGroupOffsets are where the row groups start.
	RowGroupOffsets []int64 `json:"row_group_offsets"`
}

// ColumnStats are the exact statistics of one primitive column of a file.
type ColumnStats struct {
	// Path holds stored names. Lists and maps add "element", "key" or "value".
	Path []string    `json:"path"`
	ID   int32       `json:"id,omitempty"`
	Type schema.Type `json:"type"`
	// Repeated is set inside a list, a map or a variant, where the figures do not describe rows.
	Repeated bool `json:"repeated,omitempty"`
	// Values counts nulls too, and Nulls counts null ancestors too.
	Values int64 `json:"values"`
	Nulls  int64 `json:"nulls"`
	NaNs   int64 `json:"nans,omitempty"`
	Bytes  int64 `json:"bytes"`
	// Min and Max are whole values for Type.Decode, and leave NaN out. Nil is unknown.
	Min []byte `json:"min"`
	Max []byte `json:"max"`
}
