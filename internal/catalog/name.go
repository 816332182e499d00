package catalog

import "strings"

const specialInNames = "./\\`"

// SplitName cuts at the dots outside backticks. It returns nil for a path, or for an empty part.
func SplitName(name string) []string {
	parts := []string{""}
	quoted := false
	for i := 0; i < len(name); i++ {
		switch c := name[i]; {
		case quoted && strings.HasPrefix(name[i:], "``"):
			parts[len(parts)-1] += "`"
			i++
		case c == '`':
			quoted = !quoted
		case quoted || !strings.ContainsRune(specialInNames, rune(c)):
			parts[len(parts)-1] += name[i : i+1]
		case c == '.' && parts[len(parts)-1] != "":
			parts = append(parts, "")
		default:
			return nil
		}
	}
	if quoted || parts[len(parts)-1] == "" {
		return nil
	}
	return parts
}

// JoinName is the reverse of SplitName.
func JoinName(parts []string) string {
	spelled := make([]string, len(parts))
	for i, part := range parts {
		spelled[i] = part
		if strings.ContainsAny(part, specialInNames) {
			spelled[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
		}
	}
	return strings.Join(spelled, ".")
}
