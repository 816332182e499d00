package ingest

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/zeebo/xxh3"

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

// compressedNames returns the names that a file may have had before it was decompressed, or compressed another way.
func compressedNames(name string) (names []string) {
	plain := name
	if extension := path.Ext(name); textfile.CompressionSuffix.MatchString(extension) {
		plain = strings.TrimSuffix(name, extension)
	}
	for _, suffix := range textfile.CompressionSuffixes {
		if plain+suffix != name {
			names = append(names, plain+suffix)
		}
	}
	return names
}

// hashName is never 0, which in the ledger means unknown.
func hashName(text string) uint32 { return uint32(xxh3.HashString(text)) | 1 }

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

func wordsOf(name string) []string {
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// stemWords returns the words of a file's own name, without its folders and extensions.
func stemWords(name string) []string {
	base := path.Base(name)
	for {
		extension := path.Ext(base)
		isNumber := hasDigit(extension) && !textfile.CompressionSuffix.MatchString(extension)
		if extension == "" || isNumber {
			return wordsOf(base)
		}
		base = strings.TrimSuffix(base, extension)
	}
}

func stemOf(name string) string { return strings.Join(stemWords(name), " ") }

// formerStems returns the hashes of a name's stem, as it is and without a label such as done_ or -old.
// A label has no digits, since numbers are what tells one delivery from the next.
func formerStems(name string) []uint32 {
	words := stemWords(name)
	stems := []uint32{hashName(strings.Join(words, " "))}
	if len(words) < 2 {
		return stems
	}
	if !hasDigit(words[0]) {
		stems = append(stems, hashName(strings.Join(words[1:], " ")))
	}
	if last := len(words) - 1; !hasDigit(words[last]) {
		stems = append(stems, hashName(strings.Join(words[:last], " ")))
	}
	return stems
}

// seriesOf returns a hash that is equal for names that differ only in their dates, counts and ids.
func seriesOf(name string) uint32 {
	words := wordsOf(name)
	for i, word := range words {
		isHex := len(word) >= 4 && strings.Trim(word, "abcdefABCDEF") == ""
		if isHex || hasDigit(word) {
			words[i] = "0"
		}
	}
	return hashName(strings.Join(words, " "))
}
