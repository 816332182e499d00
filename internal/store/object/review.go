package object

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
)

// Vocabulary sorts the settings of one store. Each list has keys in lower case. One that ends with * is a prefix.
type Vocabulary struct {
	// Own covers every setting that is meant for this store.
	Own []string
	// Known are honoured, or describe what happens anyway.
	Known []string
	// Refused bear on security and are not honoured. They pass if they are "false".
	Refused []string
}

// Review refuses a security setting that is not honoured, and returns a warning for each other one that is not.
// It never shows a value, which may be a secret.
func (s Settings) Review(vocabulary Vocabulary) (warnings []string, _ error) {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		switch {
		case s[key] == "" || !listed(vocabulary.Own, key) || listed(vocabulary.Known, key):
		case !listed(vocabulary.Refused, key):
			warnings = append(warnings, fmt.Sprintf("the store setting %s is not supported, and has no effect", key))
		case !strings.EqualFold(s[key], "false"):
			return nil, failure.Refusef("the security setting %s is not supported; "+
				"if Desilt may work without it, pass --storage-option %[1]s=false", key)
		}
	}
	return warnings, nil
}

func listed(patterns []string, key string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, isPrefix := strings.CutSuffix(pattern, "*")
		return key == pattern || isPrefix && strings.HasPrefix(key, prefix)
	})
}
