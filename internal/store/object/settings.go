package object

import (
	"os"
	"strconv"
	"strings"
)

// Settings override the environment. Their keys are in lower case.
type Settings map[string]string

// NewSettings takes keys in any case, and those that Offer has marked.
func NewSettings(given map[string]string) Settings {
	s := Settings{}
	offered := Settings{}
	for key, value := range given {
		key = strings.ToLower(key)
		if plain, isOffered := strings.CutPrefix(key, offeredPrefix); isOffered {
			offered[plain] = value
		} else {
			s[key] = value
		}
	}
	for key, value := range offered {
		if _, overridden := s[key]; !overridden && !strings.HasPrefix(key, offeredPrefix) {
			s[key] = value
			s[offeredPrefix+key] = value
		}
	}
	return s
}

// Given returns the first of the settings that is set.
func (s Settings) Given(names ...string) string {
	for _, name := range names {
		if value := s[strings.ToLower(name)]; value != "" {
			return value
		}
	}
	return ""
}

// Get is Given, but falls back on the environment, where it looks up those of the names that are in upper case.
func (s Settings) Get(names ...string) string {
	value := s.Given(names...)
	for _, name := range names {
		if value == "" && name == strings.ToUpper(name) {
			value = os.Getenv(name)
		}
	}
	return value
}

// On reports whether Get gives a true value.
func (s Settings) On(names ...string) bool {
	on, _ := strconv.ParseBool(s.Get(names...))
	return on
}
