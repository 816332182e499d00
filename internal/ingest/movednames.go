package ingest

import (
	"path"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/textfile"
	"github.com/desilt/desilt/internal/ingest/ledger"
)

// The ledger holds only hashes of names. So a new name shows a move if undoing one gives a name that it knows.

var (
	// awayWords mark a file that was put away.
	awayWords = strings.Fields(`done processed archive archived archives loaded ingested imported backup backups bak
		old complete completed finished consumed saved`)
	// arrivalFolders hold files until they are moved on.
	arrivalFolders = strings.Fields(`tmp temp staging stage incoming inbox inbound pending landing new raw upload
		uploads unprocessed processing todo`)
	// plainExtensions are those that a file may lose or change.
	plainExtensions = strings.Fields(`.json .jsonl .ndjson .csv .tsv .parquet .txt .log .new .pending`)
)

// nameShowsMove reports whether a suspect's name is that of an entry's file after it was put away or moved on.
func (m *mover) nameShowsMove(entry ledger.Entry, s *suspect) bool {
	if s.movedFrom == nil {
		s.movedFrom = []ledger.Key{}
		for _, name := range namesShowingMove(s.name) {
			key := m.source.keyOf(name)
			if m.considered[key] && m.source.sourceOf(name) == s.source {
				s.movedFrom = append(s.movedFrom, key)
			}
		}
	}
	return slices.Contains(s.movedFrom, entry.Key)
}

// namesShowingMove returns the names from which a move to this one is plain to see.
func namesShowingMove(name string) (names []string) {
	dir, base := path.Split(name)
	bases := withFewerExtensions(base)
	for _, base := range bases {
		names = append(names, dir+base)
		names = append(names, compressedNames(dir+base)...)
		for _, extension := range plainExtensions {
			names = append(names, dir+base+extension)
		}
	}
	folders := strings.FieldsFunc(dir, func(r rune) bool { return r == '/' })
	dirs := slices.Concat([]string{dir}, dirsBeforePuttingAway(folders), dirsOfArrival(folders))
	for _, base := range slices.Concat(bases, withoutAwayLabel(bases)) {
		for _, dir := range dirs {
			names = append(names, path.Join(dir, base))
		}
	}
	return names
}

func isAwayWord(word string) bool { return slices.Contains(awayWords, strings.ToLower(word)) }

// withFewerExtensions returns a file's name, and what is left as each extension is taken off.
// The eu of report.eu.csv is none.
func withFewerExtensions(base string) []string {
	bases := []string{base}
	for {
		extension := strings.ToLower(path.Ext(base))
		base = strings.TrimSuffix(base, path.Ext(base))
		known := slices.Contains(plainExtensions, extension) || textfile.CompressionSuffix.MatchString(extension) ||
			isAwayWord(strings.TrimPrefix(extension, "."))
		followsFormat := extension != "" && !hasDigit(extension) && formatOf(base) != ""
		if !known && !followsFormat {
			return bases
		}
		bases = append(bases, base)
	}
}

// withoutAwayLabel returns those names that have a label, as in done_a.csv or a-old.csv, without it.
func withoutAwayLabel(names []string) (bare []string) {
	const separators = "-_. "
	for _, name := range names {
		if at := strings.IndexAny(name, separators); at > 0 && isAwayWord(name[:at]) {
			bare = append(bare, name[at+1:])
		}
		stem := strings.TrimSuffix(name, path.Ext(name))
		if at := strings.LastIndexAny(stem, separators); at > 0 && isAwayWord(stem[at+1:]) {
			bare = append(bare, stem[:at]+path.Ext(name))
		}
	}
	return bare
}

// dirsBeforePuttingAway undoes a folder such as done/, us_done/ or archive/2024/01/.
func dirsBeforePuttingAway(folders []string) (dirs []string) {
	for i, folder := range folders {
		for _, bare := range withoutAwayLabel([]string{folder}) {
			dirs = append(dirs, replaceFolders(folders, i, i+1, bare))
		}
		if !isAwayWord(folder) {
			continue
		}
		for end := i + 1; ; end++ {
			dirs = append(dirs, replaceFolders(folders, i, end, ""))
			for _, arrival := range arrivalFolders {
				dirs = append(dirs, replaceFolders(folders, i, end, arrival))
			}
			if end == len(folders) || strings.Trim(folders[end], "0123456789-_") != "" {
				break
			}
		}
	}
	return dirs
}

// dirsOfArrival adds a folder such as incoming/ at any level, or puts it in the place of one.
func dirsOfArrival(folders []string) (dirs []string) {
	for _, arrival := range arrivalFolders {
		for i := range len(folders) + 1 {
			dirs = append(dirs, replaceFolders(folders, i, i, arrival))
			if i < len(folders) {
				dirs = append(dirs, replaceFolders(folders, i, i+1, arrival))
			}
		}
	}
	return dirs
}

func replaceFolders(folders []string, from, to int, with string) string {
	return path.Join(slices.Concat(folders[:from], []string{with}, folders[to:])...)
}
