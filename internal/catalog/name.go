package catalog

import (
	"strings"

	"github.com/desilt/desilt/internal/base/identifier"
)

const specialInNames = "./\\`"

// SplitName cuts at the dots outside backticks. It returns nil for a path, or for an empty part.
func SplitName(name string) []string {
	parts := identifier.Split(name, '.')
	for i, spelled := range parts {
		parts[i] = identifier.Unquote(spelled)
		bare := parts[i] == spelled
		if parts[i] == "" || bare && strings.ContainsAny(spelled, specialInNames) {
			return nil
		}
	}
	return parts
}

// JoinName is the reverse of SplitName.
func JoinName(parts []string) string {
	spelled := make([]string, len(parts))
	for i, part := range parts {
		spelled[i] = part
		if strings.ContainsAny(part, specialInNames) {
			spelled[i] = identifier.Quote(part)
		}
	}
	return strings.Join(spelled, ".")
}
