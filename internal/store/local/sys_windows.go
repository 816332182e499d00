package local

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/desilt/desilt/internal/store"
)

func open(file string) (*os.File, error) { return os.Open(file) }

func readAt(file string, p []byte, offset int64) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return &fs.PathError{Op: "read", Path: file, Err: io.ErrUnexpectedEOF}
	}
	return err
}

func statIn(folder *os.File, name string, entry *store.Entry) error {
	info, err := os.Stat(filepath.Join(folder.Name(), name))
	if err == nil {
		*entry = entryOf(entry.Path, info)
	}
	return err
}

func removeIn(folder *os.File, name string) error {
	return os.Remove(filepath.Join(folder.Name(), name))
}

// syncFolder does nothing, because Windows cannot flush a folder that is open for reading.
func syncFolder(string) error { return nil }
