package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/desilt/desilt/internal/store"
)

// MakeSibling creates or updates a folder beside original, with the same access. Below it lies inner, which
// it creates too. It fails unless files can be renamed from inner to target, a folder below original.
func MakeSibling(sibling, original, inner, target string) error {
	sibling = store.LocalPath(sibling)
	info, err := os.Stat(store.LocalPath(original))
	if err != nil {
		return err
	}
	allowed := accessFrom(store.LocalPath(original), info)
	err = os.Mkdir(sibling, 0o700)
	if errors.Is(err, fs.ErrExist) {
		err = checkTrusted(sibling, allowed.owner)
	}
	if err != nil {
		return err
	}
	if err := grantByName(sibling, allowed); err != nil {
		return err
	}
	if info.Mode()&fs.ModeSetgid != 0 {
		passOnGroup(sibling)
	}
	if err := makeFolder(store.LocalPath(inner)); err != nil {
		return err
	}
	if err := tryRename(store.LocalPath(inner), store.LocalPath(target)); err != nil {
		return err
	}
	return syncFolder(path.Dir(sibling))
}

// passOnGroup lets a team share what is made in dir. Only the owner may do so, and has when it made the folder.
func passOnGroup(dir string) {
	if info, err := os.Stat(dir); err == nil {
		_ = os.Chmod(dir, info.Mode()|fs.ModeSetgid)
	}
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
