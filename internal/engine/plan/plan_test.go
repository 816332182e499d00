package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/table"
)

// The cases are in testdata/*.txt. A case is a comment, a line of policy, one line
// for each file or batch of like files, "----" and the tasks.
func TestEachListingGivesItsExpectedPlan(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for block := range strings.SplitSeq(strings.TrimSpace(string(text)), "\n\n") {
			given, want, _ := strings.Cut(block, "\n----\n")
			lines := strings.Split(given, "\n")
			policy := readPolicy(lines[1])
			if got := describe(Partition(readFiles(lines[2:], policy.Order), policy)); got != want {
				t.Errorf("%s: %s\ngot:\n%s\nwant:\n%s", path, lines[0], got, want)
			}
		}
	}
}

func settings(line string) map[string]string {
	values := map[string]string{}
	for _, word := range strings.Fields(line) {
		key, value, _ := strings.Cut(word, "=")
		values[key] = value
	}
	return values
}

func size(text string) int64 {
	bytes, _ := units.ParseSize(text)
	return bytes
}

func readPolicy(line string) Policy {
	s := settings(line)
	_, full := s["full"]
	policy := Policy{
		TargetSize: size(s["target"]),
		Full:       full,
		SplitAbove: size(s["split"]),
		MinFiles:   int(size(s["min-files"])),
	}
	for _, curve := range []table.Curve{table.Linear, table.ZOrder, table.Hilbert, table.Auto} {
		if keys, ok := s[string(curve)]; ok {
			policy.Order.Curve = curve
			for _, key := range strings.FieldsFunc(keys, func(r rune) bool { return r == ',' }) {
				policy.Order.Keys = append(policy.Order.Keys, table.SortKey{Path: []string{key}})
			}
		}
	}
	return policy
}

func readFiles(lines []string, order table.Order) []table.File {
	var files []table.File
	for i, line := range lines {
		words := strings.Fields(line)
		s := settings(line)
		f := table.File{
			Path:        "/t/",
			Handle:      words[0],
			Size:        size(words[1]),
			Rows:        100,
			DeletedRows: size(s["deleted"]),
			Deletes:     make([]*table.Delete, size(s["deletes"])),
			Pinned:      s["pinned"],
			Sequence:    size(s["at"]),
			Modified:    int64(i),
		}
		if s["run"] == "foreign" {
			f.Ordered = order.String()
		} else if s["run"] != "" {
			f.Path += RunTag(order, uint32(size(s["run"])))
		}
		for _, key := range order.Keys {
			var bounds table.Range
			if low, high, ok := strings.Cut(s[key.Path[0]], ".."); ok {
				bounds.Min = size(low)
				bounds.Max = size(high)
			}
			f.Bounds = append(f.Bounds, bounds)
		}
		f.Path += words[0]
		for range max(1, size(s["times"])) {
			files = append(files, f)
		}
	}
	return files
}

func describe(tasks []Task) string {
	if len(tasks) == 0 {
		return "nothing"
	}
	var lines []string
	for _, task := range tasks {
		var names []string
		for _, f := range task.Inputs {
			names = append(names, f.Handle)
		}
		lines = append(lines,
			fmt.Sprintf("%s -> %d (%s)", strings.Join(slices.Compact(names), " "), task.Outputs, task.Reason))
	}
	return strings.Join(lines, "\n")
}

func TestPlansAreStableAndSettle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		policy := Policy{TargetSize: 1000}
		var files []table.File
		var weights []Weight
		for i, bytes := range rapid.SliceOfN(rapid.Int64Range(1, 1500), 0, 200).Draw(t, "sizes") {
			deleted := rapid.SampledFrom([]int64{0, 0, 0, 5, 60}).Draw(t, "deleted")
			files = append(files, table.File{Path: strconv.Itoa(i), Size: bytes, Rows: 100, DeletedRows: deleted})
			weights = append(weights, WeightOf(&files[i]))
		}
		shuffled := rapid.Permutation(files).Draw(t, "shuffled")
		tasks := Partition(files, policy)
		if diff := cmp.Diff(tasks, Partition(shuffled, policy)); diff != "" {
			t.Fatalf("the order of the listing changes the plan: %s", diff)
		}
		var planned int64
		for _, task := range tasks {
			planned += task.Bytes
		}
		after, rewritten := Estimate(weights, policy.TargetSize)
		if rewritten != planned {
			t.Fatalf("the estimate reads %d bytes, and the plan %d", rewritten, planned)
		}
		weights = weights[:0]
		for _, bytes := range after {
			weights = append(weights, Weight{bytes, bytes})
		}
		if _, again := Estimate(weights, policy.TargetSize); again > 0 &&
			!slices.ContainsFunc(files, func(f table.File) bool { return f.DeletedRows == 5 }) {
			t.Fatalf("a second run rewrites %d bytes of %v", again, after)
		}
	})
}

func TestTargetFollowsRequestTableSizeAndHistory(t *testing.T) {
	merging := slices.Repeat([]table.Commit{{Kind: table.Merged}, {Kind: table.Appended}, {Kind: table.Compacted}}, 4)
	for _, c := range []struct {
		requested, own, bytes int64
		history               []table.Commit
		want                  int64
	}{
		{5, 7, 0, merging, 5},
		{0, 7, 0, merging, 7},
		{0, 0, units.GB, merging[:3], 256 * units.MB},
		{0, 0, 5 * units.TB, nil, units.GB},
		{0, 0, units.GB, merging, 32 * units.MB},
		{0, 0, 5 * units.TB, merging, 128 * units.MB},
	} {
		if got := ChooseTarget(c.requested, &table.Info{TargetSize: c.own}, c.bytes, c.history); got.Size != c.want {
			t.Errorf("%+v gives %+v", c, got)
		}
	}
}
