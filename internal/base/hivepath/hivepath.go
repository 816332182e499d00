// Package hivepath reads and writes the names of partition folders, such as day=2024-01-31, as Hive and Spark do.
package hivepath

import (
	"fmt"
	"strconv"
	"strings"
)

// Null stands for a null value.
const Null = "__HIVE_DEFAULT_PARTITION__"

// special holds the characters that are escaped, besides those below the space.
const special = "\"#%'*/:=?\\\x7f{[]^"

// Escape makes a column's name or value fit for a folder's name.
func Escape(text string) string {
	var escaped strings.Builder
	for _, c := range []byte(text) {
		if c < ' ' || strings.IndexByte(special, c) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// Unescape decodes each percent sign that two hex digits follow, and keeps any other.
// A code stands for a byte: Hive escapes only ASCII, and the writers that escape more, such as Arrow, use UTF-8.
func Unescape(text string) string {
	if !strings.Contains(text, "%") {
		return text
	}
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if code, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c = byte(code)
				i += 2
			}
		}
		plain = append(plain, c)
	}
	return string(plain)
}

// Level is what one folder's name says.
type Level struct {
	Column string
	// Value is empty for null. Hive cannot tell an empty string from null.
	Value string
}

// Parse returns the levels of a path such as day=2024-01-31/hour=7. It skips folders that are not named column=value.
func Parse(path string) []Level {
	var levels []Level
	for folder := range strings.SplitSeq(path, "/") {
		column, value, found := strings.Cut(folder, "=")
		if !found || column == "" {
			continue
		}
		if value == Null {
			value = ""
		}
		levels = append(levels, Level{Column: Unescape(column), Value: Unescape(value)})
	}
	return levels
}
