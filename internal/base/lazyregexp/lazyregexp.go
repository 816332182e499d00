// Package lazyregexp compiles a pattern when it is first used. Compiling them all at the start
// of every command would fill the heap enough to run the garbage collector before main.
package lazyregexp

import (
	"regexp"
	"sync"
)

// Regexp has those methods of regexp.Regexp that are in use.
type Regexp struct{ compiled func() *regexp.Regexp }

// New returns a pattern, which panics at its first use if it is not valid.
func New(pattern string) *Regexp {
	return &Regexp{sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

func (r *Regexp) MatchString(s string) bool { return r.compiled().MatchString(s) }

func (r *Regexp) FindString(s string) string { return r.compiled().FindString(s) }

func (r *Regexp) FindAllString(s string, n int) []string { return r.compiled().FindAllString(s, n) }

func (r *Regexp) FindStringSubmatch(s string) []string { return r.compiled().FindStringSubmatch(s) }

func (r *Regexp) ReplaceAllString(s, replacement string) string {
	return r.compiled().ReplaceAllString(s, replacement)
}
