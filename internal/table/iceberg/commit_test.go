package iceberg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/iceberg/catalog"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newFolderTable returns a table whose data files are empty.
func newFolderTable(t *testing.T, files ...string) *Table {
	location := filepath.ToSlash(t.TempDir())
	definition := must(metadata.Define([]schema.Field{{Name: "id", Type: schema.Type{Kind: schema.Int, Bits: 64}}}, nil))
	text := must(must(definition.Table(location, time.Now())).Apply(&metadata.Change{}, "", time.Now()))
	if err := store.WriteAll(t.Context(), local.New(), location+"/metadata/v1.metadata.json", text); err != nil {
		t.Fatal(err)
	}
	created := reopen(location)
	for _, name := range files {
		if err := appendFile(created, name, name); err != nil {
			t.Fatal(err)
		}
	}
	return created
}

func reopen(location string) *Table {
	return newTable(location, &catalog.Folder{Store: local.New(), Location: location, Commits: true})
}

// emptyFile makes a data file that only claims to hold rows.
func emptyFile(t *Table, name string, rows int64) table.NewFile {
	path := t.name + "/data/" + name
	must(0, store.WriteAll(context.Background(), local.New(), path, nil))
	return table.NewFile{Path: path, Rows: rows}
}

func appendFile(t *Table, writer, name string) error {
	pending := must(t.BeginAppend(context.Background(), table.AppendRequest{}))
	files := table.PartitionFiles{Partition: must(pending.Partition(nil)), Files: []table.NewFile{emptyFile(t, name, 1)}}
	_, err := pending.Commit(context.Background(), []table.PartitionFiles{files},
		table.Marker{Writer: writer, Sequence: 1})
	return err
}

func liveFiles(t *Table) (files []table.File, names []string) {
	err := must(t.Snapshot(context.Background())).Files(context.Background(), table.Scan{}, func(file *table.File) error {
		files = append(files, *file)
		names = append(names, filepath.Base(file.Path))
		return nil
	})
	slices.Sort(names)
	return must(files, err), names
}

// planMerge returns the function that commits the merge of all files that are live now.
func planMerge(t *Table, output string) func() (table.Outcome, error) {
	base := must(t.Snapshot(context.Background())).Info().Version
	files, _ := liveFiles(t)
	added := emptyFile(t, output, 0)
	for _, file := range files {
		added.Rows += file.Rows
	}
	rewrite := table.Rewrite{Partition: files[0].Partition.Key, Removed: files, Added: []table.NewFile{added}}
	return func() (table.Outcome, error) {
		return t.Replace(context.Background(), base, table.Replacement{Rewrites: []table.Rewrite{rewrite}})
	}
}

func planVacuum(t *Table) *table.VacuumPlan {
	return must(
		t.PlanExpiry(context.Background(), table.ExpiryRequest{Now: time.Now(), OlderThan: time.Now().Add(time.Hour)}))
}

// scripted lets a test decide what happens around each commit in turn.
type scripted struct {
	catalog.Handle
	script []func(send func() error) error
}

func (s *scripted) Commit(ctx context.Context, base *catalog.State, change *metadata.Change) (string, error) {
	send := func() error {
		_, err := s.Handle.Commit(context.WithoutCancel(ctx), base, change)
		return err
	}
	if len(s.script) == 0 {
		return "", send()
	}
	step := s.script[0]
	s.script = s.script[1:]
	return "", step(send)
}

func TestOurOwnCommitIsRecognised(t *testing.T) {
	type step = func(send func() error) error
	var rival *Table
	var delayed func() error
	silent := func(func() error) error { return catalog.ErrUncertain }
	for name, c := range map[string]struct {
		script  []step
		want    []string
		unknown bool
	}{
		"the resend conflicts": {
			script: []step{func(send func() error) error { return errors.Join(send(), send()) }},
			want:   []string{"merged"},
		},
		"a rival follows it": {script: []step{func(send func() error) error {
			return errors.Join(send(), appendFile(rival, "c", "c"), catalog.ErrUncertain)
		}}, want: []string{"c", "merged"}},
		"it arrives just before the retry": {script: []step{
			func(send func() error) error { delayed = send; return catalog.ErrUncertain },
			func(send func() error) error { return errors.Join(delayed(), send()) },
		}, want: []string{"merged"}},
		"a rival wins instead": {script: []step{func(func() error) error {
			return errors.Join(appendFile(rival, "c", "c"), catalog.ErrUncertain)
		}}, want: []string{"c", "merged"}},
		"it expires before we look": {script: []step{func(send func() error) error {
			return errors.Join(send(), appendFile(rival, "c", "c"),
				planVacuum(rival).Prepare(context.Background()), catalog.ErrStale)
		}}, want: []string{"c", "merged"}, unknown: true},
		"no attempt is answered": {script: slices.Repeat([]step{silent}, maxFaults), want: []string{"a", "b"}, unknown: true},
	} {
		t.Run(name, func(t *testing.T) {
			ours := newFolderTable(t, "a", "b")
			rival = reopen(ours.name)
			ours.handle = &scripted{ours.handle, c.script}
			outcome, err := planMerge(ours, "merged")()
			if errors.Is(err, table.ErrOutcomeUnknown) != c.unknown || !c.unknown && (err != nil || outcome.Version == "") ||
				len(outcome.Lost) > 0 {
				t.Errorf("got %v, %v", outcome, err)
			}
			if _, got := liveFiles(reopen(ours.name)); !slices.Equal(got, c.want) {
				t.Errorf("the table holds %v", got)
			}
			lists := must(filepath.Glob(ours.name + "/metadata/snap-*"))
			snapshots := must(rival.refresh(t.Context())).Snapshots
			if !c.unknown && len(lists) != len(snapshots) {
				t.Errorf("%d manifest lists are left for %d snapshots", len(lists), len(snapshots))
			}
		})
	}
}

func TestARepeatedReplaceIsNeitherLostNorRedone(t *testing.T) {
	ours := newFolderTable(t, "a", "b")
	first := planMerge(ours, "first")
	second := planMerge(ours, "second")
	must(first())
	must(planMerge(ours, "again")())
	if outcome := must(first()); outcome.Version != "" || len(outcome.Lost) != 0 {
		t.Errorf("the repeat gave %v", outcome)
	}
	if outcome := must(second()); outcome.Version != "" || len(outcome.Lost) != 1 {
		t.Errorf("the loser gave %v", outcome)
	}
}

func TestAFileThatIsListedTwiceIsRemovedTwiceOrNotAtAll(t *testing.T) {
	ours := newFolderTable(t, "a")
	once := planMerge(ours, "once")
	if err := appendFile(ours, "other", "a"); err != nil {
		t.Fatal(err)
	}
	if outcome := must(once()); len(outcome.Lost) != 1 {
		t.Errorf("got %v", outcome)
	}
	must(planMerge(ours, "twice")())
	if files, _ := liveFiles(ours); len(files) != 1 || files[0].Rows != 2 {
		t.Errorf("got %v", files)
	}
}

func TestRacingWritersAllLandButOneMarkerOnlyOnce(t *testing.T) {
	ours := newFolderTable(t, "a", "b")
	merge := planMerge(ours, "merged")
	errs := make([]error, 8)
	var writers sync.WaitGroup
	for i := range errs {
		writers.Go(func() { errs[i] = appendFile(reopen(ours.name), fmt.Sprint("writer ", i/2), fmt.Sprint(i/2)) })
	}
	writers.Go(func() { must(reopen(ours.name).RewriteManifests(t.Context(), table.ManifestRequest{})) })
	must(merge())
	writers.Wait()
	lost := slices.DeleteFunc(errs, func(err error) bool { return !errors.Is(err, failure.ErrConflict) })
	if _, got := liveFiles(ours); len(lost) != 4 || !slices.Equal(got, []string{"0", "1", "2", "3", "merged"}) {
		t.Errorf("%d lost, and the table holds %v", len(lost), got)
	}
}

func TestAFileAddedAgainAfterPlanningStopsTheVacuum(t *testing.T) {
	ours := newFolderTable(t, "a", "b")
	must(planMerge(ours, "merged")())
	plan := planVacuum(ours)
	if err := appendFile(ours, "other", "a"); err != nil || len(plan.Data) != 2 {
		t.Fatal(err, plan.Data)
	}
	if err := plan.Prepare(t.Context()); !errors.Is(err, failure.ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestHistoryNamesEachCommitsFilesAfterManifestsAreMerged(t *testing.T) {
	ours := newFolderTable(t, "a", "b")
	must(planMerge(ours, "merged")())
	if err := appendFile(ours, "c", "c"); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, commit := range must(must(ours.Snapshot(t.Context())).History(t.Context(), 3)) {
		for _, file := range commit.Added {
			got = append(got, fmt.Sprint(commit.Kind, " ", filepath.Base(file.Path), " ", commit.FilesRemoved))
		}
	}
	if want := []string{"append c 0", "compaction merged 2", "append b 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestSnapshotsWithoutAManifestListCanBeCompacted(t *testing.T) {
	ours := newFolderTable(t, "a")
	s := must(ours.refresh(t.Context()))
	text := metadata.JSON(map[string]any{
		"format-version":      1,
		"location":            ours.name,
		"schema":              s.Schema,
		"current-snapshot-id": 1,
		"snapshots": []any{
			map[string]any{"snapshot-id": 1, "manifests": []string{must(s.liveManifests(t.Context()))[0].Path}},
		},
	})
	if err := errors.Join(
		os.WriteFile(ours.name+"/metadata/v9.metadata.json", text, 0o600), appendFile(ours, "b", "b"),
	); err != nil {
		t.Fatal(err)
	}
	must(planMerge(ours, "merged")())
	if files, _ := liveFiles(ours); len(files) != 1 || files[0].Rows != 2 {
		t.Errorf("got %v", files)
	}
}
