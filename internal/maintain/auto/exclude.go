package auto

import "github.com/desilt/desilt/internal/base/failure"

// Excluder lets other commands leave tables out by the patterns of Settings.Exclude.
// The function returns why a table is left out, or "". Its calls must not overlap.
func Excluder(patterns []string) (func(name string) string, error) {
	sc, err := newScope(&Settings{Exclude: patterns})
	if err != nil {
		return nil, failure.Usagef("%w", err)
	}
	return func(name string) string {
		_, reason := sc.admit(name)
		return reason
	}, nil
}
