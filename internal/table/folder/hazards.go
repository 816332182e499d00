package folder

import (
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table/ownership"
)

// hazard is a name that makes it unsafe to replace the files of a plain folder.
// The layouts of other table formats are in the package ownership.
type hazard struct {
	// name, or else pattern, matches a file or folder.
	name    string
	pattern *lazyregexp.Regexp
	// hint is text that every match of pattern holds, and spares most names the pattern.
	hint   string
	reason string
	// copyIsSafe means that only a swap in place is refused.
	copyIsSafe bool
}

const (
	bucketed = "files are bucketed, and readers take the bucket from the file name; " +
		"rewrite the table with the engine that made it"
	writing = "a job may still be writing here; wait for it, or remove what it left if it has died"
)

var jobFolder = &hazard{name: "_temporary", reason: writing, copyIsSafe: true}

var hiveNames = &hazard{hint: "_", pattern: lazyregexp.New(`^0\d{5}_\d{1,4}([._][^=]*)?$`), copyIsSafe: true,
	reason: "Hive names bucket files so, and only the metastore knows whether this table is bucketed; " +
		"name it by its catalog"}

var hazards = []*hazard{
	{hint: "ted_", pattern: lazyregexp.New(`^_(started|committed)_\d+$`), copyIsSafe: true,
		reason: "Databricks uses these markers to hide files that are in the folder"},
	{hint: "_", pattern: lazyregexp.New(`^part-.*_\d{5}(\.c\d+)?\.`), reason: bucketed},
	{hint: "_bucket-", pattern: lazyregexp.New(`_bucket-\d{5}(\.|$)`), reason: bucketed},
	jobFolder,
	{hint: "-staging", pattern: lazyregexp.New(`^\.(spark|hive)-staging`), reason: writing, copyIsSafe: true},
	{name: "_metadata", copyIsSafe: true,
		reason: "this summary lists the files and would go stale; delete it if no reader needs it"},
	hiveNames,
}

func hazardOf(name string) *hazard {
	for _, h := range hazards {
		if name == h.name || h.pattern != nil && strings.Contains(name, h.hint) && h.pattern.MatchString(name) {
			return h
		}
	}
	return nil
}

// readLayouts notes one sign of each other system in a listing, and the subfolders that are tables with a log.
func (s *snapshot) readLayouts(entries []store.Entry) {
	root := s.table.root
	nested := map[string]bool{}
	for _, entry := range entries {
		sign, found := ownership.Recognise(root, entry.Path)
		if !found {
			continue
		}
		// What lies in a hidden folder is neither read nor replaced.
		relative, isBelow := below(root, sign.Root)
		if isBelow && slices.ContainsFunc(strings.Split(relative, "/"), ownership.Hidden) {
			continue
		}
		if !s.holds(sign.Layout) {
			s.signs = append(s.signs, sign)
		}
		if isBelow && (sign.Layout == ownership.Delta || sign.Layout == ownership.Iceberg) {
			nested[sign.Root] = true
		}
	}
	s.nested = slices.Sorted(maps.Keys(nested))
}

func (s *snapshot) holds(layout *ownership.Layout) bool {
	return slices.ContainsFunc(s.signs, func(sign ownership.Sign) bool { return sign.Layout == layout })
}
