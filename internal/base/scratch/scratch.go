// Package scratch makes temporary files that leave nothing behind.
package scratch

import "os"

// File is a temporary file.
type File struct{ *os.File }

// Create makes a file in dir, or if that is empty, in the system's temporary folder.
func Create(dir, prefix string) (*File, error) {
	file, err := os.CreateTemp(dir, prefix)
	if err != nil {
		return nil, err
	}
	// Where an open file can lose its name, even a killed run leaves nothing behind.
	_ = os.Remove(file.Name())
	return &File{file}, nil
}

// Discard closes and removes the file. It does nothing to a nil one.
func (f *File) Discard() {
	if f != nil {
		_ = f.Close()
		_ = os.Remove(f.Name())
	}
}
