package table

import (
	"context"
	"strings"
)

// Footprint is what a table needs of the storage that it may share with others.
type Footprint struct {
	Places []Place
	// Files visits each file that a retained version refers to, one at a time and perhaps more than once.
	Files func(ctx context.Context, visit func(path string)) error
}

// Place is where a table's writers put one kind of file.
type Place struct {
	// Dir is canonical.
	Dir string
	// Below reports whether they write in the folder that these names lead to from Dir. Nil means in Dir alone.
	// It may outlive the table, so it must not hold a snapshot.
	Below func(folders []string) bool
	// Names matches the names that they give their files. Nil matches none.
	Names    func(name string) bool
	Metadata bool
}

// Covers reports whether the writers put files directly in a folder, given by its canonical path.
func (p *Place) Covers(dir string) bool {
	if dir == p.Dir {
		return p.CoversBelow(nil)
	}
	rest, inside := strings.CutPrefix(dir, p.Dir)
	return inside && rest[0] == '/' && p.CoversBelow(strings.Split(rest[1:], "/"))
}

// CoversBelow is Covers for the folder that some names lead to from Dir.
func (p *Place) CoversBelow(folders []string) bool {
	if p.Below == nil {
		return len(folders) == 0
	}
	return p.Below(folders)
}
