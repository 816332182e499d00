package local_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Conform(t, local.New(), filepath.ToSlash(t.TempDir()))
}

func TestFaultWrapperConformsUntilItFires(t *testing.T) {
	storetest.Conform(t, new(storetest.Fault).Wrap(local.New()), "file://"+filepath.ToSlash(t.TempDir()))
}

func TestHadoopChecksumsGoWithTheirFiles(t *testing.T) {
	ctx := t.Context()
	disk := local.New()
	dir := t.TempDir()
	for _, name := range []string{"replaced", "deleted", "moved", "target", "1.crc"} {
		for _, file := range []string{name, "." + name + ".crc"} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte("old"), 0o666); err != nil {
				t.Fatal(err)
			}
		}
	}
	if entries, err := store.ListAll(ctx, disk, dir, store.ListOptions{}); err != nil || len(entries) != 5 {
		t.Fatalf("listed %v, %v", entries, err)
	}
	err := errors.Join(
		store.WriteAll(ctx, disk, dir+"/replaced", []byte("new")),
		disk.Delete(ctx, []string{dir + "/deleted"})[dir+"/deleted"],
		disk.Move(ctx, dir+"/moved", dir+"/target"),
	)
	if hidden, _ := filepath.Glob(dir + "/.*"); err != nil || len(hidden) != 1 || hidden[0] != dir+"/.1.crc.crc" {
		t.Fatalf("left %v, %v", hidden, err)
	}
}

func TestLinkedFolderStopsARecursiveListing(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(t.TempDir(), dir+"/link"); err != nil {
		t.Fatal(err)
	}
	_, err := store.ListAll(t.Context(), local.New(), dir, store.ListOptions{Recursive: true, NamesOnly: true})
	if !errors.Is(err, failure.ErrRefused) {
		t.Fatalf("got %v", err)
	}
}
