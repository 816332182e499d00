package statement

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/sql/predicate"
)

// arguments are the named values of a call. Its getters give the zero value for
// one that is missing or wrong, and keep the first error.
type arguments struct {
	source string
	now    time.Time
	values map[string]*value
	err    error
}

func (a *arguments) fail(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

func (a *arguments) set(name string, v *value, known []string) {
	switch {
	case !slices.Contains(known, name):
		a.fail("%s is not supported; there are %s", name, strings.Join(known, ", "))
	case a.values[name] != nil:
		a.fail("%s is given twice", name)
	case !v.Null:
		a.values[name] = v
	}
}

// bind gives each argument its name, which for an unnamed one comes from its position.
func (a *arguments) bind(given []*argument, parameters []string) {
	for i, argument := range given {
		name := strings.ToLower(argument.Name)
		if name == "" {
			name = fmt.Sprint("argument ", i+1)
			if i < len(parameters) {
				name = parameters[i]
			}
		}
		a.set(name, &argument.Value, parameters)
	}
}

// bindMap adds the entries of a map argument as further arguments.
func (a *arguments) bindMap(name string, keys []string) {
	items := a.list(name)
	if len(items)%2 != 0 {
		a.fail("%s needs a value for each key", name)
		return
	}
	for pair := range slices.Chunk(items, 2) {
		a.set(a.literal(name, pair[0]), pair[1], keys)
	}
}

func (a *arguments) list(name string) []*value {
	v := a.values[name]
	if v == nil {
		return nil
	}
	if v.Text != nil || v.Expression != nil {
		a.fail("%s must be a map(...) or an array(...)", name)
	}
	return v.Items
}

func (a *arguments) literal(name string, v *value) string {
	if v.Text == nil {
		a.fail("%s must be a string, a number, true or false", name)
		return ""
	}
	return string(*v.Text)
}

func (a *arguments) text(name string) string {
	if a.values[name] == nil {
		return ""
	}
	return a.literal(name, a.values[name])
}

// convert parses an argument. Kind says, for the error, what it should be.
func convert[T any](a *arguments, name, kind string, parse func(string) (T, error)) T {
	if a.values[name] == nil {
		var zero T
		return zero
	}
	result, err := parse(a.text(name))
	if err != nil {
		a.fail("%s must be %s, not %q", name, kind, a.text(name))
	}
	return result
}

func (a *arguments) count(name string) int64 {
	parse := func(s string) (uint64, error) { return strconv.ParseUint(s, 10, 63) }
	return int64(convert(a, name, "a whole number", parse))
}

func (a *arguments) number(name string) float64 {
	parse := func(s string) (float64, error) { return strconv.ParseFloat(s, 64) }
	return convert(a, name, "a number", parse)
}

func (a *arguments) flag(name string) bool {
	return convert(a, name, "true or false", strconv.ParseBool)
}

func (a *arguments) moment(name string) time.Time {
	v := a.values[name]
	if v == nil {
		return time.Time{}
	}
	moment, err := predicate.Moment(a.source[v.Pos.Offset:v.EndPos.Offset], a.now)
	if err != nil {
		a.fail("%s: %w", name, err)
	}
	return moment
}
