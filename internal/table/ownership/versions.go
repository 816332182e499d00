package ownership

import (
	"time"

	"github.com/desilt/desilt/internal/base/failure"
)

// longestCommit is how long a writer may take between writing a version and
// telling the catalog. It allows for locks, retries and clocks that differ.
const longestCommit = 15 * time.Minute

// Version is a metadata file that carries the table's identity. Writers store
// such a file and then tell the catalog, so it may or may not be committed.
type Version struct {
	Path     string
	Number   int
	Modified time.Time
	// Parent is the name of the file, one number lower, that this one was made from. It is "" if unknown.
	Parent string
	// ForThisEntry means that the file is known to have been written for this catalog entry.
	ForThisEntry bool
	// Broken means that the file is cut short, or that a file that it adds is gone. No reader can use it.
	Broken bool
}

// CheckNewest refuses if a version shows that another catalog entry has moved past the current one.
// One version more than the catalog's is explained by a commit that failed or, for a while, is under way.
func CheckNewest(current int, versions []Version) error {
	for _, version := range versions {
		if version.Number <= current || version.ForThisEntry {
			continue
		}
		running := time.Since(version.Modified) < longestCommit
		if version.Number == current+1 && (running || version.Broken) {
			continue
		}
		return failure.Refusef("%s is newer than this catalog knows, and no running commit explains it; "+
			"if another catalog entry writes the table, use that one, and if a writer died while committing, "+
			"run that writer again or delete that file", version.Path)
	}
	return nil
}

// CheckOneHistory refuses if the table's history has forked. Writers that race start from the same committed
// version. So where two versions of one number have different parents, both parents were committed somewhere.
func CheckOneHistory(versions []Version) error {
	byNumber := map[int][]Version{}
	for _, version := range versions {
		if version.Parent == "" {
			continue
		}
		for _, rival := range byNumber[version.Number] {
			sameEntry := rival.ForThisEntry && version.ForThisEntry
			if rival.Parent != version.Parent && !sameEntry {
				return failure.Refusef("its history has forked, as %s and %s show, so another catalog entry may "+
					"need its files; if none does, delete the metadata files of the history that was given up",
					rival.Path, version.Path)
			}
		}
		byNumber[version.Number] = append(byNumber[version.Number], version)
	}
	return nil
}
