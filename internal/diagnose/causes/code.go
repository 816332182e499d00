package causes

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/base/units"
)

// newRows is the view that holds a SQL job's rows, as df does in Python.
const newRows = "new_rows"

// everyColumn is for code that copies a folder. Without it, Spark reads only the columns of one file.
const everyColumn = `.option("mergeSchema", True)`

// pythonList spells strings as arguments. Python reads Go's escapes alike.
func pythonList(texts ...string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return strings.Join(quoted, ", ")
}

var plainWord = lazyregexp.New(`^[\w@%+=:,./-]+$`)

// ShellWord spells text as one argument of a shell command.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// sparkSize spells bytes in a unit that Spark reads.
func sparkSize(bytes int64) string {
	if bytes >= units.MB {
		return fmt.Sprintf("%dm", bytes/units.MB)
	}
	return fmt.Sprintf("%db", bytes)
}

// sparkInterval spells a duration as in "5 minutes".
func sparkInterval(d time.Duration) string {
	count := func(unit time.Duration, name string) string {
		return strings.ReplaceAll(units.Plural(max(1, int64(d/unit)), name), ",", "")
	}
	switch {
	case d%time.Hour == 0:
		return count(time.Hour, "hour")
	case d%time.Minute == 0:
		return count(time.Minute, "minute")
	}
	return count(time.Second, "second")
}
