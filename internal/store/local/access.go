package local

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/desilt/desilt/internal/store"
)

// unchanged, as an owner or a group, leaves the one that the system chose.
const unchanged = -1

// access says who may use a file.
type access struct {
	owner, group int
	mode         fs.FileMode
	// acl is the POSIX access control list as Linux stores it, if there is one.
	acl string
}

var (
	everyone  = access{owner: unchanged, group: unchanged, mode: 0o666}
	onlyOwner = access{owner: unchanged, group: unchanged, mode: 0o600}
)

// public reports whether every user may read.
func (a access) public() bool { return a.mode&0o044 == 0o044 && aclLetsAllRead(a.acl) }

// intersect returns an access that lets a user read only if both a and b do. It keeps a's owner.
func (a access) intersect(b access) access {
	both := a
	both.mode &= b.mode
	switch {
	case b.public(), a.group == b.group && a.acl == b.acl:
	case a.public():
		both.group = b.group
		both.acl = b.acl
	default: // The groups differ, and a file has only one, so only the owner keeps access.
		both.mode &= 0o700
		both.acl = ""
	}
	return both
}

func accessOf(file string) (access, error) {
	info, err := os.Stat(file)
	if err != nil {
		return access{}, err
	}
	return accessFrom(file, info), nil
}

func accessFrom(file string, info fs.FileInfo) access {
	owner, group := ownerOf(info)
	return access{owner: owner, group: group, mode: info.Mode().Perm(), acl: aclOf(file)}
}

// folderAccess returns who can enter dir and its parents. It leaves out the parents that also hold other.
func folderAccess(dir, other string) (access, error) {
	allowed := everyone
	for ; !strings.HasPrefix(other, store.Join(dir)) && dir != path.Dir(dir); dir = path.Dir(dir) {
		folder, err := accessOf(dir)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return access{}, err
		}
		// The right to enter a folder limits reading as the right to read a file does.
		folder.mode = 0o622 | folder.mode&0o011<<2
		if !folder.public() {
			allowed = allowed.intersect(folder)
			allowed.owner = folder.owner
		}
	}
	return allowed, nil
}

// origin is the files, all in one folder, that a new file's rows come from.
type origin struct {
	dir    string
	common func() (access, error)
}

type originKey struct{}

// originOf returns nil unless the sources are on a disk.
func originOf(sources []string) *origin {
	if len(sources) == 0 || !OnDisk(sources[0]) {
		return nil
	}
	return &origin{
		dir:    path.Dir(store.LocalPath(sources[0])),
		common: sync.OnceValues(func() (access, error) { return commonAccess(sources) }),
	}
}

func commonAccess(files []string) (access, error) {
	common := onlyOwner
	first := true
	for _, file := range files {
		own, err := accessOf(store.LocalPath(file))
		if errors.Is(err, fs.ErrNotExist) {
			continue // A file made from a missing source is never committed.
		}
		if err != nil {
			return access{}, err
		}
		if first {
			common = own
			first = false
		}
		common = common.intersect(own)
		if own.owner != common.owner {
			common.owner = unchanged
		}
	}
	return common, nil
}

// accessAt returns the access for a new file. Outside the sources' folders, the file must carry their limits itself.
func (o *origin) accessAt(file string) (access, error) {
	common, err := o.common()
	if err != nil {
		return access{}, err
	}
	folders, err := folderAccess(o.dir, file)
	if err != nil || folders == everyone {
		return common, err
	}
	return common.intersect(folders), nil
}

// OnDisk reports whether a path is a local one.
func OnDisk(file string) bool {
	scheme, _, _ := store.ParseURL(store.LocalPath(file))
	return scheme == ""
}

// Derived returns a context under which a file that is created on a disk is,
// from its first moment, readable only by those who can read all the sources.
// They lie in one folder. Objects in a bucket set no such limit.
func Derived(ctx context.Context, sources []string) context.Context {
	if o := originOf(sources); o != nil {
		return context.WithValue(ctx, originKey{}, o)
	}
	return ctx
}

// Inherit gives existing files the access that Derived would give them where they now lie.
func Inherit(files, sources []string) error {
	o := originOf(sources)
	for _, file := range files {
		if o == nil || !OnDisk(file) {
			continue
		}
		allowed, err := o.accessAt(store.LocalPath(file))
		if err != nil {
			return err
		}
		if err := grantByName(store.LocalPath(file), allowed); ignoreMissing(err) != nil {
			return err
		}
	}
	return nil
}

// Shelter returns a folder that is as private as dir: parent itself, or else a folder that it makes inside parent.
// Parent must already be as private as top, a folder at or above dir.
func Shelter(parent, dir, top string) (string, error) {
	if !OnDisk(dir) {
		return parent, nil
	}
	allowed, err := folderAccess(store.LocalPath(dir), store.Join(store.LocalPath(top)))
	if err != nil || allowed == everyone {
		return parent, err
	}
	shelter := store.Join(parent, fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Append(nil, allowed, os.Geteuid()))))
	if err := makeFolder(store.LocalPath(shelter)); err != nil {
		return "", err
	}
	readers := allowed.mode & 0o044
	allowed.mode = 0o700 | readers | readers>>2
	return shelter, grantByName(store.LocalPath(shelter), allowed)
}

func grantByName(file string, allowed access) error {
	f, err := open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	return grant(f, allowed)
}

// grant gives f the access or, where the system does not let us, a narrower one.
func grant(f *os.File, allowed access) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	current := accessFrom(f.Name(), info)
	if allowed.group != unchanged && allowed.group != current.group {
		_ = f.Chmod(current.mode & 0o700) // The new group must not get the rights of the old one.
		if f.Chown(unchanged, allowed.group) != nil {
			allowed = allowed.withoutGroup()
		}
	}
	if err := errors.Join(setACL(f, allowed.acl), f.Chmod(allowed.mode)); err != nil {
		// Some mounts give every file the same mode, and another user's file is not ours to change.
		if allowed.public() || current.intersect(allowed).mode&0o044 == current.mode&0o044 && !current.public() {
			return nil
		}
		return fmt.Errorf("%s cannot be made as private as the files that it is made from: %w", f.Name(), err)
	}
	if allowed.owner != unchanged && allowed.owner != current.owner {
		_ = f.Chown(allowed.owner, unchanged) // Only root may. Staying the owner is safe: we can read the sources.
	}
	return nil
}

// withoutGroup returns what a file of another group may allow.
func (a access) withoutGroup() access {
	if a.public() {
		a.mode &= 0o755
	} else {
		a.mode &= 0o700
	}
	a.acl = ""
	return a
}
