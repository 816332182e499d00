package ingest

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/textfile"
)

var (
	// rotationSuffix is the count or date that log rotation puts after an extension, as in app.log.1 or app.log-20240131.
	rotationSuffix = regexp.MustCompile(`(\.[A-Za-z]+)[-._]\d[-_.\dT]*$`)
	// lastNumber is the same after any name, as in access_log.1.
	lastNumber = regexp.MustCompile(`[-._]\d[-_.\dT]*$`)
	// innerNumber is one that it puts before the extension, as in app-2024-01-31.log.
	innerNumber = regexp.MustCompile(`[-._]\d[-_.\dT]*(\.[A-Za-z]+)$`)
)

// namesBeforeRotation returns the names that a file may have had before it was compressed or numbered.
func namesBeforeRotation(name string) (names []string) {
	for range maxCompressions {
		extension := path.Ext(name)
		if !textfile.CompressionSuffix.MatchString(extension) {
			break
		}
		name = strings.TrimSuffix(name, extension)
		names = append(names, name)
	}
	if endsInDigit(name) && rotationSuffix.MatchString(name) {
		names = append(names, rotationSuffix.ReplaceAllString(name, "$1"))
	}
	return names
}

func endsInDigit(name string) bool { return name != "" && name[len(name)-1]-'0' <= 9 }

// namesWithoutLastNumber returns the names that a log may have had, with or without an extension:
// in its own folder, and in the one above, since rotation may use a subfolder such as old/.
func namesWithoutLastNumber(name string) []string {
	for _, numbered := range append(namesBeforeRotation(name), name) {
		if endsInDigit(numbered) {
			dir, base := path.Split(lastNumber.ReplaceAllString(numbered, ""))
			return []string{dir + base, path.Join(path.Dir(path.Clean(dir)), base)}
		}
	}
	return nil
}

// plainName returns a name without the suffixes of compression and rotation.
func plainName(name string) string {
	if names := namesBeforeRotation(name); len(names) > 0 {
		return names[len(names)-1]
	}
	return name
}

// withoutInnerNumber returns "" for a name that has none.
func withoutInnerNumber(name string) string {
	name = plainName(name)
	if former := innerNumber.ReplaceAllString(name, "$1"); former != name {
		return former
	}
	return ""
}

// namesBeforeMove adds the names that a file had if it was also put into a subfolder, such as done/.
func namesBeforeMove(name string) (names []string) {
	for _, name := range append(namesBeforeRotation(name), name) {
		names = append(names, name, path.Base(name))
		levels := strings.Split(name, "/")
		for i := range len(levels) - 1 {
			names = append(names, path.Join(slices.Delete(slices.Clone(levels), i, i+1)...))
		}
	}
	return names
}
