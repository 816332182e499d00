package local

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const aclAttribute = "system.posix_acl_access"

func aclOf(file string) string {
	size, err := unix.Getxattr(file, aclAttribute, nil)
	if err != nil {
		return ""
	}
	acl := make([]byte, size)
	size, err = unix.Getxattr(file, aclAttribute, acl)
	if err != nil {
		return ""
	}
	return string(acl[:size])
}

// setACL with an empty list removes what the file inherited from its folder.
func setACL(f *os.File, acl string) error {
	if acl != "" {
		return unix.Fsetxattr(int(f.Fd()), aclAttribute, []byte(acl), 0)
	}
	err := unix.Fremovexattr(int(f.Fd()), aclAttribute)
	if errors.Is(err, unix.ENODATA) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// aclLetsAllRead reads a 4-byte header, and then entries of a tag, permissions and an id, little-endian.
func aclLetsAllRead(acl string) bool {
	const header, entrySize, permissions = 4, 8, 2
	for i := header; i+entrySize <= len(acl); i += entrySize {
		if acl[i+permissions]&0o4 == 0 {
			return false
		}
	}
	return true
}
