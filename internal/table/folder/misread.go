package folder

import (
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/hivepath"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// guessedTypes are what readers make of a partition column if all its folders' names are alike.
// Only an exact name then keeps its spelling.
var guessedTypes = []struct{ alike, exact *lazyregexp.Regexp }{
	{
		lazyregexp.New(`^(?i)\s*[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|0x[\da-f]+|0b[01]+)\s*$`),
		lazyregexp.New(`^(0|-?[1-9]\d*|-?(0|[1-9]\d*)\.(0|\d*[1-9]))$`),
	},
	{
		lazyregexp.New(`^(?i)\s*(\d+[-/ ]\d\d?[-/ ]\d\d?|-?inf(inity)?|epoch)\s*$`),
		lazyregexp.New(`^\d{4}-\d\d-\d\d$`),
	},
}

// spellsNull reports whether DuckDB reads a name as null in a column whose type it has guessed.
func spellsNull(text string) bool { return strings.EqualFold(text, "NULL") }

// misreadValues returns the strings that a reader would change, if these were all of a column's folders.
func misreadValues(values map[string]bool) []string {
	texts := slices.Sorted(maps.Keys(values))
	for _, guessed := range guessedTypes {
		isUnlike := func(text string) bool { return text != "" && !spellsNull(text) && !guessed.alike.MatchString(text) }
		if !slices.ContainsFunc(texts, isUnlike) {
			return slices.DeleteFunc(texts, func(text string) bool { return text == "" || guessed.exact.MatchString(text) })
		}
	}
	return nil
}

// checkOldFolders refuses to move a value into the files if readers disagree on whether it is null.
func (r *repartition) checkOldFolders(s *snapshot) error {
	for _, column := range r.old {
		if column.Kind != schema.String || slices.Contains(r.info.Partitioning(), column.Name) {
			continue
		}
		values := map[string]bool{}
		for _, file := range s.files {
			values[levelText(file.partition.Key, column.Name)] = true
		}
		misread := misreadValues(values)
		if i := slices.IndexFunc(misread, spellsNull); i >= 0 {
			return failure.Refusef("%s has a folder %s=%s, which DuckDB reads as null and PyArrow as text; "+
				"keep %[2]s as a partition column, or rename the folder to %[2]s=%[4]s if it holds nulls",
				r.root, column.Name, misread[i], hivepath.Null)
		}
	}
	return nil
}

// CheckPartitions refuses strings that readers would not get back from the names of their folders.
// A column that partitions the source has the same names there.
func (r *repartition) CheckPartitions(partitions []*table.Partition) error {
	for _, column := range r.info.PartitionColumns {
		isOld := slices.ContainsFunc(r.old, func(old table.PartitionColumn) bool { return old.Name == column.Name })
		if column.Kind != schema.String || isOld {
			continue
		}
		values := map[string]bool{}
		for _, partition := range partitions {
			values[levelText(partition.Key, column.Name)] = true
		}
		if misread := misreadValues(values); len(misread) > 0 {
			return failure.Refusef("cannot partition %s by %s: in a folder's name, readers would take its string %q "+
				"for a number, a date or null; choose another column, or use --sort", r.root, column.Name, misread[0])
		}
	}
	return nil
}
