package table

import (
	"errors"
	"time"
)

// ErrOutcomeUnknown means that a commit may have landed, so its files must stay.
var ErrOutcomeUnknown = errors.New("the commit may or may not have landed")

// ErrTooLate means that a Replacement was not sent, because its InTime said no. Its new files are still good.
var ErrTooLate = errors.New("the time to commit has passed")

// Replacement swaps files for others that hold the same rows.
type Replacement struct {
	Rewrites []Rewrite
	// Order is how the new files are arranged.
	Order Order
	// Where is the user's filter, for the history.
	Where string
	Run   Run
	// InTime, if set, is asked just before each attempt to commit is sent.
	InTime func() bool
}

// CheckTime returns ErrTooLate if the replacement may no longer be sent.
func (r *Replacement) CheckTime() error {
	if r.InTime != nil && !r.InTime() {
		return ErrTooLate
	}
	return nil
}

// Run ties together the commits of one compaction, so that they can be undone as one.
type Run struct {
	ID string
	// Start is the version that the compaction was first planned on.
	Start string
	// Began is when its work began, or zero if that was in another process.
	Began time.Time
}

// Rewrite is committed whole or not at all.
type Rewrite struct {
	// Partition is the Key of the partition.
	Partition string    `json:"partition"`
	Removed   []File    `json:"removed"`
	Added     []NewFile `json:"added"`
	// Sources, if set, has an entry for each of Removed. See KeepsOrder.
	Sources []Source `json:"-"`
	// Into is set if the rows move to other partitions. It gives the partition of each of Added.
	Into []*Partition `json:"-"`
	// Unordered says that Added are not in the Replacement's order.
	Unordered bool `json:"-"`
}

// Outcome is how a Replacement ended.
type Outcome struct {
	// Version is the new version, or empty if nothing was committed.
	Version string
	// Lost gives, by position, the rewrites that other writers made stale, and
	// why. Their new files are certainly uncommitted.
	Lost map[int]string
	// Failed gives the cause for those of Lost that no other writer is to blame for. They are not planned again.
	Failed map[int]error
	// RowsCarried counts the rows of the new files that are marked as deleted, since others deleted them meanwhile.
	RowsCarried int64
}

// Fail records that a rewrite was not committed, for a cause other than a conflict.
func (o *Outcome) Fail(position int, cause error) {
	if o.Lost == nil {
		o.Lost = map[int]string{}
	}
	if o.Failed == nil {
		o.Failed = map[int]error{}
	}
	o.Lost[position] = cause.Error()
	o.Failed[position] = cause
}

// Commit is one entry of a table's history.
type Commit struct {
	Version string
	Time    time.Time
	// Operation is the format's own word, such as "STREAMING UPDATE" or "overwrite".
	Operation string
	Kind      CommitKind
	Engine    string
	// Writer is the streaming query, job or application id, if recorded.
	Writer     string
	Parameters map[string]string
	Metrics    map[string]string
	// Added holds the new data files, with Path, Size, Rows and Partition.
	Added        []File
	FilesRemoved int64
	BytesRemoved int64
	// Refills says that it is the second half of an overwrite, whose first half deleted whole files.
	Refills bool
}

// CommitKind is what a commit did, in terms common to all formats.
type CommitKind string

// The kinds of commit.
const (
	Appended    CommitKind = "append"
	Streamed    CommitKind = "stream"
	Overwritten CommitKind = "overwrite"
	// Merged covers MERGE, UPDATE and DELETE.
	Merged    CommitKind = "merge"
	Compacted CommitKind = "compaction"
	// Undone puts back the files that a compaction replaced.
	Undone CommitKind = "undo"
	Other  CommitKind = "other"
)
