package lake

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/object"
	"github.com/desilt/desilt/internal/table/ownership"
)

// unreadableStore lists files, and fails to open any.
type unreadableStore struct {
	store.Store
	err error
}

func (s unreadableStore) Open(context.Context, string) (io.ReadCloser, error) { return nil, s.err }

func TestAHiddenTableIsPassedOverUnlessTheStoreIsFailing(t *testing.T) {
	root := filepath.ToSlash(t.TempDir())
	if err := os.WriteFile(root+"/v1.metadata.json", []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for cause, passedOver := range map[error]bool{
		fs.ErrNotExist: true,
		&object.Error{Status: http.StatusForbidden}:          true,
		&object.Error{Status: http.StatusServiceUnavailable}: false,
	} {
		failing := unreadableStore{local.New(), cause}
		log := &foundLog{place: place{failing, root}, dir: root, layout: ownership.Iceberg, hidden: true}
		err := new(claimsReader).readLog(t.Context(), log)
		if (err == nil) != passedOver {
			t.Errorf("%v: got %v", cause, err)
		}
	}
}
