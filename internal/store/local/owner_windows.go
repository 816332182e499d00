package local

import "io/fs"

func ownerOf(fs.FileInfo) (owner, group int) { return unchanged, unchanged }

// CheckRemovable cannot tell on Windows.
func CheckRemovable(string, []string) error { return nil }
