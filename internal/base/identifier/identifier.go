// Package identifier has the rules for names that Spark and Hive follow: backticks quote them, and case is ignored.
package identifier

import "strings"

// QuotedPattern is a regular expression for what Quote returns.
const QuotedPattern = "`(?:[^`]|``)*`"

// Quote puts a name in backticks, and doubles those that it holds.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// CutQuoted reads the quoted name that text starts with. It reports false if there is none, or if it is not closed.
func CutQuoted(text string) (name, rest string, ok bool) {
	if !strings.HasPrefix(text, "`") {
		return "", text, false
	}
	for i := 1; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], "``"):
			i++
		case text[i] == '`':
			return strings.ReplaceAll(text[1:i], "``", "`"), text[i+1:], true
		}
	}
	return "", text, false
}

// Unquote is the reverse of Quote. Text that is not one quoted name comes back as it is.
func Unquote(text string) string {
	name, rest, ok := CutQuoted(text)
	if !ok || rest != "" {
		return text
	}
	return name
}

// Split cuts text at each separator outside backticks. The parts keep their quotes.
func Split(text string, separator byte) []string {
	var parts []string
	start := 0
	quoted := false
	for i := range len(text) {
		switch {
		case text[i] == '`':
			quoted = !quoted
		case text[i] == separator && !quoted:
			parts = append(parts, text[start:i])
			start = i + 1
		}
	}
	return append(parts, text[start:])
}

// Path reads a dotted name, such as "a.`b.c`", into its parts. Spaces around a part do not count.
func Path(dotted string) []string {
	parts := Split(dotted, '.')
	for i, part := range parts {
		parts[i] = Unquote(strings.TrimSpace(part))
	}
	return parts
}

// Lookup returns the value of a key in any case, or the zero value. A key that is spelled exactly so comes first.
func Lookup[V any](values map[string]V, key string) V {
	if value, found := values[key]; found {
		return value
	}
	for name, value := range values {
		if strings.EqualFold(name, key) {
			return value
		}
	}
	var none V
	return none
}
