package schema

import (
	"regexp"
	"strings"

	"github.com/desilt/desilt/internal/base/identifier"
)

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// SparkPath spells a column so that Spark reads each of its names as one, whatever it holds.
func SparkPath(path ...string) string {
	parts := make([]string, len(path))
	for i, name := range path {
		parts[i] = name
		if !plainName.MatchString(name) {
			parts[i] = identifier.Quote(name)
		}
	}
	return strings.Join(parts, ".")
}
