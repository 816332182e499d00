package local

import (
	"encoding/binary"
	"io/fs"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/desilt/desilt/internal/store"
)

func TestNobodyReadsAMergeWhoCannotReadBothSides(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	reads := func(a access, groups int) bool {
		if groups>>a.group&1 == 1 {
			return a.mode&0o040 != 0
		}
		return a.mode&0o004 != 0
	}
	for range 2000 {
		a := access{group: random.IntN(3), mode: fs.FileMode(random.IntN(0o1000))}
		b := access{group: random.IntN(3), mode: fs.FileMode(random.IntN(0o1000))}
		for groups := range 8 {
			readsBoth := reads(a, groups) && reads(b, groups)
			if reads(a.intersect(b), groups) && !readsBoth {
				t.Fatalf("%+v and %+v give %+v", a, b, a.intersect(b))
			}
		}
	}
}

// readableBy returns the list that lets the owner and one more user read, and not the group.
func readableBy(user uint32) []byte {
	const version, noID = 2, 1<<32 - 1
	acl := binary.LittleEndian.AppendUint32(nil, version)
	entries := [][3]uint32{{0x01, 6, noID}, {0x02, 4, user}, {0x04, 0, noID}, {0x10, 4, noID}, {0x20, 0, noID}}
	for _, entry := range entries {
		acl = binary.LittleEndian.AppendUint32(acl, entry[0]|entry[1]<<16)
		acl = binary.LittleEndian.AppendUint32(acl, entry[2])
	}
	return acl
}

func TestADerivedFileHasItsSourcesListAndNotItsFolders(t *testing.T) {
	for _, sourceACL := range [][]byte{nil, readableBy(1234)} {
		dir := t.TempDir()
		err := os.WriteFile(dir+"/source", nil, 0o640)
		if err == nil && sourceACL != nil {
			err = unix.Setxattr(dir+"/source", aclAttribute, sourceACL, 0)
		}
		if err == nil {
			err = unix.Setxattr(dir, "system.posix_acl_default", readableBy(5678), 0)
		}
		if err == nil {
			err = store.WriteAll(Derived(t.Context(), []string{dir + "/source"}), New(), dir+"/derived", nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		want, _ := accessOf(dir + "/source")
		if got, _ := accessOf(dir + "/derived"); got != want || got.acl != string(sourceACL) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
