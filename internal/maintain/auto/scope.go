package auto

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
)

// scope says which tables are maintained, and by which rules.
type scope struct {
	include, exclude []*pattern
	inPlace          []string
	base             tableConfig
	rules            []TableRule
	// matches has the pattern of each of the rules.
	matches []*pattern
}

func newScope(s *Settings) (*scope, error) {
	base, err := defaultConfig.with(&s.Rule)
	if err != nil {
		return nil, err
	}
	sc := &scope{base: base, rules: s.Rules}
	for i, rule := range s.Rules {
		if _, err := base.with(&rule.Rule); err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		if rule.Match == "" {
			return nil, fmt.Errorf("rule %d does not say which tables it is for; add match: PATTERN", i+1)
		}
		sc.matches = append(sc.matches, newPattern(rule.Match))
	}
	for _, text := range s.Include {
		sc.include = append(sc.include, newPattern(text))
	}
	for _, text := range s.Exclude {
		sc.exclude = append(sc.exclude, newPattern(text))
	}
	for _, folder := range s.InPlace {
		if strings.Contains(folder, "*") {
			return nil, fmt.Errorf("in-place takes no pattern such as %s; name each folder", connect.Redact(folder))
		}
		sc.inPlace = append(sc.inPlace, trueName(folder))
	}
	for _, p := range sc.patterns() {
		if p.text == "" || !doublestar.ValidatePattern(p.globs[0]) {
			return nil, fmt.Errorf("%q is not a pattern; write it like s3://lake/raw, tmp_* or prod.staging.*", p.text)
		}
	}
	return sc, nil
}

func (s *scope) patterns() []*pattern { return slices.Concat(s.include, s.exclude, s.matches) }

// admit returns a table's configuration, and why it is left alone if it is.
func (s *scope) admit(name string, aliases ...string) (t tableConfig, skipReason string) {
	var names []string
	for _, spelling := range append([]string{name}, aliases...) {
		names = append(names, store.Canonical(spelling), connect.Resolve(spelling))
	}
	included := len(s.include) == 0
	for _, p := range s.include {
		if p.match(names) {
			included = true
		}
	}
	if !included {
		skipReason = "no include pattern matches it"
	}
	for _, p := range s.exclude {
		if p.match(names) {
			skipReason = "it is excluded by " + p.text
		}
	}
	t = s.base
	for i, p := range s.matches {
		if p.match(names) {
			t, _ = t.with(&s.rules[i].Rule) // newScope has checked each rule.
		}
	}
	return t, skipReason
}

func (s *scope) isInPlace(folder string) bool { return slices.Contains(s.inPlace, trueName(folder)) }

// trueName is the one spelling of a location: absolute, and with links resolved.
func trueName(location string) string { return connect.Resolve(absolute(location)) }

func absolute(location string) string {
	location = store.Canonical(location)
	if scheme, _, _ := store.ParseURL(location); scheme == "" {
		if resolved, err := filepath.Abs(location); err == nil {
			return filepath.ToSlash(resolved)
		}
	}
	return location
}

// pattern selects tables by name.
type pattern struct {
	text  string
	globs []string
	// dotted are further globs for names in a catalog.
	dotted []string
	// place is a location or namespace that is matched as it is written, with all inside it.
	place string
	used  bool
}

func newPattern(text string) *pattern {
	p := &pattern{text: connect.Redact(text), place: store.Canonical(text)}
	switch {
	case strings.HasPrefix(text, ".") || strings.Contains(text, ":/") || path.IsAbs(text):
		p.place = trueName(text)
		p.globs = []string{absolute(text) + "/**", p.place + "/**"}
	case strings.Contains(text, "/"):
		p.globs = []string{"**/" + p.place + "/**"}
	default:
		p.globs = []string{"**/" + text}
		p.dotted = []string{"*." + text, "*." + text + ".*"}
	}
	return p
}

// match reports whether any of a table's names fits, and if so marks the pattern as used.
func (p *pattern) match(names []string) bool {
	for _, name := range names {
		separator := "/"
		globs := p.globs
		if !strings.Contains(name, "/") {
			separator = "."
			globs = slices.Concat(globs, p.dotted)
		}
		if strings.HasPrefix(name+separator, p.place+separator) ||
			slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) }) {
			p.used = true
			return true
		}
	}
	return false
}
