package ingest_test

import (
	"os"
	"testing"

	"golang.org/x/text/encoding"

	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/ingest"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
)

// busyDisk runs afterListing when ingest asks for open files, which it does once it has listed the source.
type busyDisk struct {
	store.Store
	afterListing func()
}

func (d busyDisk) OpenForWriting(string) map[string]bool {
	d.afterListing()
	return nil
}

func TestAFileThatIsListedUnderBothNamesOfAMoveIsLoadedOnce(t *testing.T) {
	dir := landing(t)
	must(load(t, dir, "/source", new(storetest.Fault)))
	must(0, os.Link(dir+"/source/1.json", dir+"/source/moved.json"))
	disk := busyDisk{local.New(), func() { must(0, os.RemoveAll(dir+"/source/1.json")) }}
	must(ingest.Run(t.Context(), must(lake.OpenOrCreate(t.Context(), dir+"/table", lake.Options{})), ingest.Options{
		Source:    ingest.Place{Store: disk, Location: dir + "/source"},
		Encoding:  encoding.Nop,
		BatchSize: 16,
		Memory:    64 << 20,
	}))
	expectEachRowOnce(t, dir, "after the move")
}
