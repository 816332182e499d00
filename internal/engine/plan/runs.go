package plan

import "github.com/desilt/desilt/internal/table"

// Runs returns the sets of files that are in the policy's order among
// themselves, and the files that are not in order yet.
func Runs(files []table.File, policy Policy) (runs [][]table.File, unordered []table.File) {
	for _, r := range policy.withDefaults().runs(files) {
		members := make([]table.File, len(r.files))
		for k, i := range r.files {
			members[k] = files[i]
		}
		if r.unordered {
			unordered = append(unordered, members...)
		} else {
			runs = append(runs, members)
		}
	}
	return runs, unordered
}
