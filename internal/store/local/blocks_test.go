package local

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/desilt/desilt/internal/base/parallel"
)

func TestFilesWrittenSideBySideKeepTheirBlocksInPlace(t *testing.T) {
	sizes := []int{blockSize / 16, blockSize, 3*blockSize + 1, syncBytes + blockSize - 1}
	content := make([]byte, syncBytes+2*blockSize)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(content)
	dir := t.TempDir()
	var writers parallel.Group
	for n, size := range sizes {
		writers.Go(func() error {
			w, err := newWriter(t.Context(), filepath.Join(dir, strconv.Itoa(n)))
			if err != nil {
				return err
			}
			random := rand.New(rand.NewPCG(1, uint64(n)))
			for rest := content[n:][:size]; len(rest) > 0; {
				piece := min(len(rest), 1<<random.IntN(24))
				if _, err := w.Write(rest[:piece]); err != nil {
					return err
				}
				rest = rest[piece:]
			}
			return w.Close()
		})
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}
	for n, size := range sizes {
		got, err := os.ReadFile(filepath.Join(dir, strconv.Itoa(n)))
		if err != nil || !bytes.Equal(got, content[n:][:size]) {
			t.Errorf("the file of %d bytes reads back as %d others: %v", size, len(got), err)
		}
	}
}

func TestAFileIsNotPublishedAfterAQueuedBlockFailed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "data")
	w, err := newWriter(t.Context(), file)
	if err != nil {
		t.Fatal(err)
	}
	readOnly, err := os.Open(os.DevNull)
	if err != nil {
		t.Fatal(err)
	}
	defer readOnly.Close()
	w.file = readOnly
	_, _ = w.Write(make([]byte, blockSize))
	_ = w.queued.Wait()
	w.file = w.draft.file
	if err := w.Close(); err == nil {
		t.Error("Close succeeded")
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("the file is visible")
	}
}
