package deletes

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

type row struct {
	A *string `parquet:"a,id(1)"`
	B *string `parquet:"b,id(2)"`
}

var keyFields = []schema.Field{
	{Name: "renamed", ID: 1, Type: schema.Type{Kind: schema.String}},
	{Name: "b", ID: 2, Type: schema.Type{Kind: schema.String}},
}

func encode[T any](t *testing.T, rows []T) []byte {
	var data bytes.Buffer
	if err := peer.Write(&data, rows, peer.MaxRowsPerRowGroup(7)); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}

func resolve(t *testing.T, r *Resolver, rows []row, deletes ...*table.Delete) []uint64 {
	file, err := parquet.FromBytes("data", encode(t, rows))
	if err != nil {
		t.Fatal(err)
	}
	deleted, err := r.Deleted(t.Context(), &table.File{Deletes: deletes}, file)
	if err != nil {
		t.Fatal(err)
	}
	return deleted.ToArray()
}

// keyedRow has keys of each kind that the index treats in its own way.
type keyedRow struct {
	A     *string `parquet:"a,id(1)"`
	B     *string `parquet:"b,id(2)"`
	Long  *int64  `parquet:"long,id(3)"`
	Short *int32  `parquet:"short,id(4)"`
}

var keyedFields = append(slices.Clone(keyFields),
	schema.Field{Name: "long", ID: 3, Type: schema.Type{Kind: schema.Int, Bits: 64}},
	schema.Field{Name: "short", ID: 4, Type: schema.Type{Kind: schema.Int, Bits: 32}})

func same[T comparable](x, y *T) bool { return x == y || x != nil && y != nil && *x == *y }

func (x keyedRow) agrees(y keyedRow, keys []schema.Field) bool {
	equal := []bool{same(x.A, y.A), same(x.B, y.B), same(x.Long, y.Long), same(x.Short, y.Short)}
	return !slices.ContainsFunc(keys, func(key schema.Field) bool { return !equal[key.ID-1] })
}

func saveInput[T any](t *testing.T, rows []T, deletes []*table.Delete) table.File {
	data := encode(t, rows)
	return table.File{Path: save(t, data), Size: int64(len(data)), Deletes: deletes}
}

// widenedRow is a keyedRow that was written after its short column became a long one.
type widenedRow struct {
	A     *string `parquet:"a,id(1)"`
	B     *string `parquet:"b,id(2)"`
	Long  *int64  `parquet:"long,id(3)"`
	Short *int64  `parquet:"short,id(4)"`
}

func widen(rows []keyedRow) []widenedRow {
	widened := make([]widenedRow, len(rows))
	for i, x := range rows {
		widened[i] = widenedRow{A: x.A, B: x.B, Long: x.Long}
		if x.Short != nil {
			widened[i].Short = new(int64(*x.Short))
		}
	}
	return widened
}

// resolveInput may be called from any goroutine.
func resolveInput(t *testing.T, task *Task, input *table.File) []uint64 {
	file, err := parquet.Open(t.Context(), local.New(), input.Path, input.Size)
	if err != nil {
		t.Error(err)
		return nil
	}
	defer file.Close()
	deleted, err := task.Deleted(t.Context(), input, file)
	if err != nil {
		t.Error(err)
		return nil
	}
	return deleted.ToArray()
}

// suffixesOf returns the deletes from each one on, as they are or in a run for each set of key columns.
func suffixesOf(deletes []*table.Delete, inRuns bool) [][]*table.Delete {
	suffixes := make([][]*table.Delete, len(deletes))
	for _, alike := range byColumns(deletes) {
		run := &table.DeleteRun{Files: alike}
		passed := 0
		for first := 0; passed < len(alike); first++ {
			if inRuns {
				suffixes[first] = append(suffixes[first], run.From(passed))
			} else {
				suffixes[first] = append(suffixes[first], alike[passed:]...)
			}
			if deletes[first] == alike[passed] {
				passed++
			}
		}
	}
	return suffixes
}

func TestEqualityDeletesMatchANestedLoopWhateverTheMemory(t *testing.T) {
	text := rapid.Ptr(rapid.SampledFrom([]string{"", "a", "aa", "\x00", "\x01"}), true)
	long := rapid.Ptr(rapid.SampledFrom([]int64{0, 1, -1, 256, 1 << 32, 1<<32 + 1}), true)
	short := rapid.Ptr(rapid.Int32Range(-3, 3), true)
	rows := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) keyedRow {
		return keyedRow{text.Draw(t, "a"), text.Draw(t, "b"), long.Draw(t, "long"), short.Draw(t, "short")}
	}), 1, 20)
	rapid.Check(t, func(r *rapid.T) {
		fields := slices.Clone(keyedFields)
		widened := rapid.Bool().Draw(r, "widened")
		if widened {
			fields[3].Bits = 64
		}
		columns := rapid.SampledFrom([][]schema.Field{
			fields[:1], fields[:2], fields[1:3], fields[2:3], fields[2:], fields[3:],
		})
		write := func(rows []keyedRow, deletes []*table.Delete) table.File {
			if widened && rapid.Bool().Draw(r, "written since") {
				return saveInput(t, widen(rows), deletes)
			}
			return saveInput(t, rows, deletes)
		}
		resolver := NewResolver(local.New(), &table.Layout{ByID: true})
		resolver.LimitKeys(rapid.SampledFrom([]int64{0, 500, defaultKeyMemory}).Draw(r, "limit"))
		contents := rapid.SliceOfN(rows, 1, 4).Draw(r, "deletes")
		var deletes []*table.Delete
		for _, content := range contents {
			file := write(content, nil)
			deletes = append(deletes, &table.Delete{
				Kind: table.EqualityDeletes,
				Path: file.Path,
				Size: file.Size,
				Rows: rapid.SampledFrom([]int64{0, 1, int64(len(content))}).Draw(r, "claimed rows"),
				Keys: columns.Draw(r, "keys"),
			})
		}
		inRuns := rapid.Bool().Draw(r, "in runs")
		suffixes := suffixesOf(deletes, inRuns)
		// Later data files have fewer deletes, although the index still holds the others.
		var inputs []table.File
		wanted := make([][]uint64, len(deletes))
		for first := range deletes {
			data := rows.Draw(r, "data")
			inputs = append(inputs, write(data, suffixes[first]))
			for position, x := range data {
				for i := first; i < len(deletes); i++ {
					if slices.ContainsFunc(contents[i], func(y keyedRow) bool { return x.agrees(y, deletes[i].Keys) }) {
						wanted[first] = append(wanted[first], uint64(position))
						break
					}
				}
			}
		}
		// Two tasks share the resolver.
		tasks := []*Task{resolver.Task(inputs), resolver.Task(inputs)}
		concurrent := rapid.Bool().Draw(r, "concurrent")
		got := make([][]uint64, len(inputs))
		var callers sync.WaitGroup
		for _, i := range rapid.Permutation([]int{0, 1, 2, 3}[:len(inputs)]).Draw(r, "order") {
			task := tasks[rapid.IntRange(0, 1).Draw(r, "task")]
			callers.Go(func() { got[i] = resolveInput(t, task, &inputs[i]) })
			if !concurrent {
				callers.Wait()
			}
		}
		callers.Wait()
		if !slices.EqualFunc(got, wanted, slices.Equal) {
			r.Fatalf("got %v, want %v", got, wanted)
		}
	})
}

func TestEachListingOfAFileHasItsOwnDeletes(t *testing.T) {
	rows := []keyedRow{{Long: new(int64(0))}, {Long: new(int64(1))}}
	var deletes []*table.Delete
	for i := range rows {
		file := saveInput(t, rows[i:i+1], nil)
		deletes = append(deletes,
			&table.Delete{Kind: table.EqualityDeletes, Path: file.Path, Size: file.Size, Rows: 1, Keys: keyedFields[2:3]})
	}
	older := saveInput(t, rows, deletes)
	newer := table.File{Path: older.Path, Size: older.Size, Sequence: 1, Deletes: deletes[1:]}
	resolver := NewResolver(local.New(), &table.Layout{ByID: true})
	resolver.LimitKeys(0)
	task := resolver.Task([]table.File{newer, older})

	if got := resolveInput(t, task, &newer); !slices.Equal(got, []uint64{1}) {
		t.Errorf("the newer listing loses the rows %v", got)
	}
	if got := resolveInput(t, task, &older); !slices.Equal(got, []uint64{0, 1}) {
		t.Errorf("the older listing loses the rows %v", got)
	}
}

func TestTheIndexIsSizedOnceWhicheverInputComesFirst(t *testing.T) {
	const commits, rowsEach = 4, 10
	rows := slices.Repeat([]keyedRow{{Long: new(int64(1))}}, rowsEach)
	var deletes []*table.Delete
	for range commits {
		file := saveInput(t, rows, nil)
		deletes = append(deletes, &table.Delete{
			Kind: table.EqualityDeletes, Path: file.Path, Size: file.Size, Rows: rowsEach, Keys: keyedFields[2:3],
		})
	}
	inputs := []table.File{saveInput(t, rows, deletes[1:]), saveInput(t, rows, deletes)}
	resolver := NewResolver(local.New(), &table.Layout{ByID: true})
	task := resolver.Task(inputs)

	for i := range inputs {
		resolveInput(t, task, &inputs[i])
		if room := cap(resolver.equality.shared.keys.entries) - 1; room != commits*rowsEach {
			t.Errorf("after input %d, there is room for %d keys", i, room)
		}
	}
}

func TestKeysBeyondTheMemoryAreReadOnceForATask(t *testing.T) {
	const commits, rowsEach = 10, 30
	var deletes []*table.Delete
	var contents [][]keyedRow
	for commit := range int64(commits) {
		var rows []keyedRow
		// Each commit replaces the last row of the one before.
		for i := range int64(rowsEach) {
			rows = append(rows, keyedRow{Long: new(commit*(rowsEach-1) + i)})
		}
		file := saveInput(t, rows, nil)
		contents = append(contents, rows)
		deletes = append(deletes, &table.Delete{
			Kind: table.EqualityDeletes, Path: file.Path, Size: file.Size, Rows: rowsEach, Keys: keyedFields[2:3],
		})
	}
	run := &table.DeleteRun{Files: deletes}
	var inputs []table.File
	for commit := range commits - 1 {
		inputs = append(inputs, saveInput(t, contents[commit], []*table.Delete{run.From(commit + 1)}))
	}
	counter := &storetest.Fault{}
	resolver := NewResolver(counter.Wrap(local.New()), &table.Layout{ByID: true})
	resolver.LimitKeys(3 * rowsEach * entryBytes)
	task := resolver.Task(inputs)

	for i := range inputs {
		if got := resolveInput(t, task, &inputs[i]); !slices.Equal(got, []uint64{rowsEach - 1}) {
			t.Errorf("input %d: got %v", i, got)
		}
	}

	if reads := strings.Count(fmt.Sprint(counter.Calls()), deletes[commits-1].Path); reads != 1 {
		t.Errorf("the last delete file was read %d times", reads)
	}
}

func TestASharedPositionFileIsReadOnce(t *testing.T) {
	data := encode(t, []position{{"a", 0}, {"b", 1}, {"a", 2}, {"b", 99}})
	counter := &storetest.Fault{}
	resolver := NewResolver(counter.Wrap(local.New()), &table.Layout{})
	path := save(t, data)
	for target, want := range map[string][]uint64{"a": {0, 2}, "b": {1}, "c": {}} {
		got := resolve(t, resolver, make([]row, 3),
			&table.Delete{Kind: table.PositionDeletes, Path: path, Size: int64(len(data)), Target: target})
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v", target, got)
		}
	}
	if calls := counter.Calls(); len(calls) != 1 {
		t.Errorf("made the calls %v", calls)
	}
}
