package sweep

import (
	"net/url"
	"strings"

	"github.com/desilt/desilt/internal/base/hivepath"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/table/undo"
)

// UUID is the pattern of the part that makes a writer's file name unique.
const UUID = `[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}`

// Patterns of the data files that some writers make in every format.
const (
	// DesiltData may start with the tag of an ordered run, or be an undo's copy of any file.
	DesiltData = `(ingest-)?([a-z]+-[0-9a-f]{8}-[0-9a-f]{8}-)?part-` + UUID + `\.\w+\.parquet` +
		`|[^.]*` + undo.CopyTag + `(\..*)?`
	// TrinoData starts with the id of a query.
	TrinoData = `\d{8}_\d{6}_\d{5}_[a-z0-9]{5}[-_]` + UUID + `(\.parquet|\.orc|\.avro)?`
	// BareData is what the Delta kernels and DuckDB write.
	BareData = UUID + `\.parquet`
)

// Names returns a test for a whole name to match any of some patterns.
func Names(patterns ...string) func(name string) bool {
	return lazyregexp.New(`^(` + strings.Join(patterns, "|") + `)$`).MatchString
}

// IsPartitionPath reports whether folders are named column=value, one for each of the columns in turn.
func IsPartitionPath(folders, columns []string) bool {
	if len(folders) != len(columns) {
		return false
	}
	for i, folder := range folders {
		name, _, found := strings.Cut(folder, "=")
		if !found || !spells(name, columns[i]) {
			return false
		}
	}
	return true
}

// spells allows for each writer's way of escaping a column's name.
func spells(name, column string) bool {
	asPath := hivepath.Unescape(name)
	asQuery, _ := url.QueryUnescape(name)
	return strings.EqualFold(name, column) || strings.EqualFold(asPath, column) || strings.EqualFold(asQuery, column)
}

// isHidden reports whether engines leave a file or folder of this name to whoever made it.
func isHidden(name string) bool { return name == "" || name[0] == '_' || name[0] == '.' }

// isDraft reports whether a name is that of a file that the local store had yet to publish.
func isDraft(name string) bool {
	return strings.HasPrefix(name, ".desilt-") && strings.HasSuffix(name, ".tmp")
}
