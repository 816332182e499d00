package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table"
)

// The swap never looks inside files, so here a file is text, and a row is a line.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, root string, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, os.MkdirAll(path.Dir(root+"/"+name), 0o777))
		if !strings.HasSuffix(name, "/") {
			must(t, os.WriteFile(root+"/"+name, []byte("PAR1 "+rand.Text()+"\n"), 0o666))
		}
	}
}

func sample(t *testing.T) string {
	root := t.TempDir() + "/t"
	write(t, root, "d=1/a.parquet", "d=1/b.parquet", "d=1/c.parquet", "d=2/a.parquet", "d=2/b.parquet",
		"d=3/alone.parquet")
	return root
}

// rows returns what a glob of **/*.parquet reads, with each row's folder, and the number of files.
func rows(t *testing.T, root string) (found []string, files int) {
	t.Helper()
	must(t, filepath.WalkDir(root, func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, ".parquet") {
			return ignoreMissing(err)
		}
		data, err := os.ReadFile(file)
		for line := range strings.Lines(string(data)) {
			found = append(found, strings.TrimPrefix(path.Dir(file), root)+" "+line)
		}
		files++
		return err
	}))
	slices.Sort(found)
	return found, files
}

func wantRows(t *testing.T, root string, want []string, when any) {
	t.Helper()
	if got, _ := rows(t, root); !slices.Equal(got, want) {
		t.Fatalf("%+v: the rows are\n%q, want\n%q", when, got, want)
	}
}

// stage merges the files of each partition that has several.
func stage(ctx context.Context, t *Table) (r table.Replacement, err error) {
	snapshot, err := t.Snapshot(ctx)
	if err == nil {
		err = snapshot.Permit(ctx, table.Compact)
	}
	if err != nil {
		return r, err
	}
	err = snapshot.Files(ctx, table.Scan{}, func(f *table.File) error {
		i := slices.IndexFunc(r.Rewrites, func(w table.Rewrite) bool { return w.Partition == f.Partition.Key })
		if i < 0 {
			i = len(r.Rewrites)
			r.Rewrites = append(r.Rewrites, table.Rewrite{Partition: f.Partition.Key})
		}
		r.Rewrites[i].Removed = append(r.Rewrites[i].Removed, *f)
		return nil
	})
	r.Rewrites = slices.DeleteFunc(r.Rewrites, func(w table.Rewrite) bool { return len(w.Removed) < 2 })
	for i := 0; i < len(r.Rewrites) && err == nil; i++ {
		err = merge(ctx, t.store, &r.Rewrites[i])
	}
	return r, err
}

func merge(ctx context.Context, s store.Store, w *table.Rewrite) error {
	var merged []byte
	for _, f := range w.Removed {
		data, err := store.ReadAll(ctx, s, f.Path)
		if err != nil {
			return err
		}
		merged = append(merged, data...)
	}
	staged := store.Join(w.Removed[0].Partition.Dir, rand.Text()+".parquet"+stagedSuffix)
	w.Added = []table.NewFile{{Path: staged, Size: int64(len(merged))}}
	return store.WriteAll(ctx, s, staged, merged)
}

// compact makes the calls of a whole run.
func compact(ctx context.Context, s store.Store, root string, options Options) error {
	t := Open(s, root, options)
	if _, err := t.Recover(ctx); err != nil {
		return err
	}
	replacement, err := stage(ctx, t)
	if err != nil {
		return err
	}
	if len(replacement.Rewrites) > 0 {
		result, err := t.Replace(ctx, "", replacement)
		if err != nil {
			return err
		}
		if len(result.Lost) > 0 {
			return failure.Conflictf("%v", result.Lost)
		}
	}
	_, err = t.Finish(ctx, false)
	return err
}

var (
	disk    = local.New()
	inPlace = Options{InPlace: true}
)

func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if !errors.Is(err, failure.ErrRefused) || !strings.Contains(fmt.Sprint(err), words) {
		t.Errorf("got %v, want a refusal that names %q", err, words)
	}
}
