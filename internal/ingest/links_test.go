package ingest_test

import (
	"os"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store/storetest"
)

func TestALinkStandsForItsTarget(t *testing.T) {
	// A step is "load", "FROM > TO" to move a file, or "LINK -> TARGET". The source starts with 0.json to 2.json.
	for name, steps := range map[string]string{
		"beside its target": "latest.json -> 1.json; load",
		"made later":        "load; latest.json -> 1.json; load",
		"pointed at each new file": "2.json > ../2.json; latest.json -> 1.json; load; " +
			"../2.json > 2.json; latest.json -> 2.json; load",
		"the only way to a file": "2.json > ../2.json; a.json -> ../2.json; load",
		"two to a file outside":  "2.json > ../2.json; z.json -> ../2.json; load; a.json -> ../2.json; load",
		"moved on among files outside": "1.json > ../1.json; 2.json > ../2.json; a.json -> ../1.json; " +
			"z1.json -> ../1.json; load; a.json -> ../2.json; z2.json -> ../2.json; load",
		"in a loaded file's place": "load; 2.json > ../2.json; 2.json -> ../2.json; a.json -> ../2.json; load",
		"to another link":          "a.json -> 1.json; b.json -> a.json; load",
	} {
		t.Run(name, func(t *testing.T) {
			dir := landing(t)
			source := dir + "/source/"
			for step := range strings.SplitSeq(steps+"; load", "; ") {
				switch words := strings.Fields(step); {
				case step == "load":
					must(load(t, dir, "/source", new(storetest.Fault)))
				case words[1] == ">":
					must(0, os.Rename(source+words[0], source+words[2]))
				default:
					must(0, os.RemoveAll(source+words[0]))
					must(0, os.Symlink(words[2], source+words[0]))
				}
			}
			expectEachRowOnce(t, dir, steps)
		})
	}
}
