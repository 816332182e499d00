package causes

import (
	"fmt"
	"path"
	"strings"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/schema"
)

// option is a Spark setting or a table property, with a value.
type option struct{ name, value string }

func (o option) String() string { return o.name + "=" + o.value }
func (o option) python() string { return fmt.Sprintf("spark.conf.set(%q, %q)", o.name, o.value) }

func (o option) sql() string {
	if strings.Contains(o.name, "-") { // Spark's parser takes that only in quotes.
		return fmt.Sprintf("SET `%s`=%s", o.name, o.value)
	}
	return "SET " + o.String()
}

func setting(name string, value any) option { return option{name, fmt.Sprint(value)} }

// dialect is what Spark's connector for a format offers.
type dialect struct {
	// optimize turns on a shuffle before each write, which aims at files of optimizedSize.
	optimize, autoCompact option
	optimizedSize         int64
	// These table properties do the same as the two settings.
	optimizeProperty, autoCompactProperty option
	// distributes says that the connector shuffles by partition unless told not to, and only then.
	distributes bool
	// mergeOnRead is the table property that stops merges from rewriting whole files.
	mergeOnRead option
	// fixedLayout is the table property with which compact may refuse to change the partitioning.
	fixedLayout option
	// unnamedEngine is the usual engine of a commit that names none.
	unnamedEngine engine
}

var dialects = map[string]dialect{
	"delta": {
		optimize:            option{sparkmodel.OptimizeWrite, "true"},
		optimizedSize:       256 * units.MB,
		optimizeProperty:    option{"delta.autoOptimize.optimizeWrite", "true"},
		autoCompact:         option{"spark.databricks.delta.autoCompact.enabled", "true"},
		autoCompactProperty: option{"delta.autoOptimize.autoCompact", "true"},
		mergeOnRead:         option{"delta.enableDeletionVectors", "true"},
		fixedLayout:         option{"delta.enableChangeDataFeed", "true"},
	},
	"iceberg": {
		optimize:         option{"spark.sql.iceberg.distribution-mode", "hash"},
		optimizedSize:    128 * units.MB,
		optimizeProperty: option{"write.distribution-mode", "hash"},
		distributes:      true,
		mergeOnRead:      option{"write.merge.mode", "merge-on-read"},
		unnamedEngine:    pyIceberg,
	},
}

// has reports whether the table has a property already.
func (j *job) has(property option) bool {
	for name, value := range j.properties {
		if strings.EqualFold(name, property.name) && strings.EqualFold(value, property.value) {
			return true
		}
	}
	return false
}

func (j *job) mayOptimize() bool {
	return j.dialect.optimize.name != "" && !j.has(j.dialect.optimizeProperty)
}

// isFolder reports whether the table has no log.
func (j *job) isFolder() bool { return j.dialect == dialect{} }

// sparkTable names the table in SQL. Spark changes an Iceberg table only through a catalog, so one that was
// found by its path is named as a warehouse lays it out: namespace.table, in the session's current catalog.
func (j *job) sparkTable() string {
	switch {
	case !strings.Contains(j.table, "/"):
		return schema.SparkPath(strings.Split(j.table, ".")...)
	case j.dialect.distributes:
		namespace := strings.TrimSuffix(path.Base(path.Dir(j.location)), ".db")
		return schema.SparkPath(namespace, path.Base(j.location))
	}
	return schema.SparkPath(j.format, j.location)
}
