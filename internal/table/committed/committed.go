// Package committed tells which files of a plain folder their writer has committed.
//
// Spark's streaming file sink and Databricks both leave the files of failed jobs beside the good ones,
// and keep a record of which count. A reader that ignores the record sees rows twice.
package committed

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/ownership"
)

// Listing is a folder's files, divided by what their writers recorded.
type Listing struct {
	// Files are those that are committed, hidden, or covered by no record.
	Files []store.Entry
	// Uncommitted are the visible files that a record leaves out.
	Uncommitted []store.Entry
	// Sinks are the folders whose streaming log was read.
	Sinks []string
}

// Read divides the entries of a recursive listing of root.
// A folder without such records costs a request only if Spark wrote it, or if root is a name=value folder.
func Read(ctx context.Context, s store.Store, root string, entries []store.Entry) (*Listing, error) {
	l := &Listing{Files: entries}
	if err := l.followSinks(ctx, s, root); err != nil {
		return nil, err
	}
	if err := l.followMarkers(ctx, s, root); err != nil {
		return nil, err
	}
	return l, nil
}

// leaveOut moves the visible files that fail the test to Uncommitted.
func (l *Listing) leaveOut(isCommitted func(file store.Entry) bool) {
	var kept []store.Entry
	for _, file := range l.Files {
		if ownership.Hidden(path.Base(file.Path)) || isCommitted(file) {
			kept = append(kept, file)
		} else {
			l.Uncommitted = append(l.Uncommitted, file)
		}
	}
	l.Files = kept
}

// hiddenBelow reports whether a path lies in, or is, a hidden folder below root.
func hiddenBelow(root, file string) bool {
	relative, isBelow := strings.CutPrefix(file, store.Join(root))
	return isBelow && slices.ContainsFunc(strings.Split(relative, "/"), ownership.Hidden)
}
