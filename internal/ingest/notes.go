package ingest

import (
	"fmt"
	"path"
	"regexp"
	"slices"

	"github.com/desilt/desilt/internal/base/textfile"
)

// People leave notes in landing folders, and prose with a comma in each line is also valid CSV.
var (
	// documentName is that of a file that is never data.
	documentName = regexp.MustCompile(`(?i)^readme(\.txt)?$|\.(md|markdown|rst)$`)
	// notesName is that of a file that is data only if its content leaves no doubt.
	notesName = regexp.MustCompile(
		`(?i)(^|[^a-z])(notes?|read.?me|todo|change(log|s)|licen[cs]e|notice|about|instructions)([^a-z]|$)`)
	// jsonStart tells JSON from a note that starts with a date or a name in brackets.
	jsonStart = regexp.MustCompile(`^($|\{|\[\s*($|[\[\]{"]))`)
)

// errProse leaves a file out of its batch, as one that is still being written is.
var errProse = fmt.Errorf("%w: it is prose", errMoving)

func isDocument(name string) bool {
	// Most names are of data, and need no slow pattern.
	return textfile.FormatOf(name) == "" && path.Ext(name) != ".parquet" && documentName.MatchString(path.Base(name))
}

func isNamedAsNotes(name string) bool { return notesName.MatchString(path.Base(name)) }

// ignore names a file in the result, once.
func (r *run) ignore(path string) {
	at, found := slices.BinarySearch(r.result.Ignored, path)
	if !found {
		r.result.Ignored = slices.Insert(r.result.Ignored, at, path)
	}
}
