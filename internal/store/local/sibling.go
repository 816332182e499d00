package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/desilt/desilt/internal/store"
)

// MakeSibling creates or updates a folder beside original, with the same access. It fails
// unless files can be renamed between it and reachable, which is a folder below original.
func MakeSibling(sibling, original, reachable string) error {
	sibling = store.LocalPath(sibling)
	allowed, err := accessOf(store.LocalPath(original))
	if err != nil {
		return err
	}
	err = os.Mkdir(sibling, 0o700)
	created := err == nil
	if errors.Is(err, fs.ErrExist) {
		err = checkTrusted(sibling, allowed.owner)
	}
	if err == nil {
		err = grantByName(sibling, allowed)
	}
	if err == nil {
		err = tryRename(sibling, store.LocalPath(reachable))
	}
	if err != nil && created {
		os.Remove(sibling)
	}
	if err != nil {
		return err
	}
	return syncFolder(path.Dir(sibling))
}

// checkTrusted refuses a link, and a folder that a stranger has made in a place like /tmp.
func checkTrusted(dir string, trustedOwner int) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is not a folder", dir)
	}
	parent, err := os.Stat(path.Dir(dir))
	if err != nil {
		return err
	}
	owner, _ := ownerOf(info)
	if parent.Mode()&fs.ModeSticky != 0 && owner != trustedOwner && owner != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	return nil
}

// tryRename finds out whether two folders are on one mount, which their device numbers do not tell.
func tryRename(fromDir, toDir string) error {
	from := hiddenName(fromDir)
	if err := os.WriteFile(from, nil, 0o600); err != nil {
		return err
	}
	to := hiddenName(toDir)
	if err := os.Rename(from, to); err != nil {
		os.Remove(from)
		return err
	}
	return os.Remove(to)
}
