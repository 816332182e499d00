package lake

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/store/object"
	"github.com/desilt/desilt/internal/table/delta"
	"github.com/desilt/desilt/internal/table/iceberg"
	"github.com/desilt/desilt/internal/table/ownership"
)

// foundLog is the metadata of a table that a listing showed.
type foundLog struct {
	// place is the table's folder, and dir the one that holds its metadata.
	place
	dir    string
	layout *ownership.Layout
	// hidden is set inside folders such as .Trash, where half a table is no surprise.
	hidden bool
}

// readLog reads a table that no catalog among the roots names.
func (c *claimsReader) readLog(ctx context.Context, log *foundLog) error {
	err := failure.Catch(func() error {
		if log.layout == ownership.Iceberg {
			return c.readIceberg(ctx, log)
		}
		footprint, err := delta.Open(log.store, log.location, delta.Options{}).Footprint(ctx, time.Now())
		if err != nil {
			return err
		}
		return c.add(ctx, "delta", log.location, footprint)
	})
	if log.hidden && !isOutage(err) {
		return ctx.Err()
	}
	return unreadable(log.location, err)
}

// isOutage reports whether the store failed, which says nothing about the state of the table.
func isOutage(err error) bool {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false
	}
	_, refused := errors.AsType[*object.Error](err)
	_, disk := errors.AsType[*fs.PathError](err)
	_, network := errors.AsType[net.Error](err)
	return refused || disk || network || errors.Is(err, object.ErrCredentials)
}

// versionFile is a numbered metadata file of an Iceberg table.
type versionFile struct {
	store.Entry
	number int
}

// isCommitted is true of v7.metadata.json: without a catalog, a file is committed by getting that name.
func (v versionFile) isCommitted() bool {
	_, name := store.Split(v.Path)
	return strings.HasPrefix(name, "v")
}

// readIceberg lists the versions afresh, since a busy writer may have deleted those that the search saw.
func (c *claimsReader) readIceberg(ctx context.Context, log *foundLog) error {
	var versions []versionFile
	err := log.store.List(ctx, log.dir, store.ListOptions{}, func(entry store.Entry) error {
		if iceberg.IsVersion(entry.Path) {
			number, _ := iceberg.VersionNumber(entry.Path)
			versions = append(versions, versionFile{entry, number})
		}
		return nil
	})
	if err != nil || len(versions) == 0 {
		return err
	}
	slices.SortFunc(versions, func(a, b versionFile) int {
		return cmp.Or(cmp.Compare(b.number, a.number), strings.Compare(a.Path, b.Path))
	})
	if err := c.readNewest(ctx, log, versions); err != nil {
		return err
	}
	// A table that was dropped and made again counts from 0, among the old table's higher numbers.
	lastWritten := slices.MaxFunc(versions, func(a, b versionFile) int { return a.Modified.Compare(b.Modified) })
	if lastWritten.isCommitted() || lastWritten.number == versions[0].number {
		return nil
	}
	higher := func(version versionFile) bool { return version.number > lastWritten.number }
	return c.readNewest(ctx, log, slices.DeleteFunc(versions, higher))
}

// readNewest reads the files with the highest number, which come first. If none is whole,
// they may be what a failed commit left, and it reads those with the number before.
func (c *claimsReader) readNewest(ctx context.Context, log *foundLog, versions []versionFile) error {
	var damage error
	lowest := versions[0].number - 1
	found := false
	for _, version := range versions {
		if version.number < lowest {
			break
		}
		err := c.readVersion(ctx, log, version.Path)
		switch {
		case err == nil:
			found = true
			lowest = version.number
		case version.isCommitted() || isOutage(err):
			return err
		case errors.Is(err, fs.ErrNotExist):
			// Dropping a table may delete its manifests and leave some versions. What remains has been claimed.
		default:
			damage = cmp.Or(damage, err)
		}
	}
	if found {
		return nil
	}
	return damage
}

func (c *claimsReader) readVersion(ctx context.Context, log *foundLog, file string) error {
	sameStore := func(context.Context, string, map[string]string) (store.Store, error) { return log.store, nil }
	t, err := iceberg.OpenFolder(ctx, file, iceberg.Options{Connect: sameStore})
	if err != nil && iceberg.IsView(ctx, log.store, file) {
		return nil
	}
	if err != nil {
		return err
	}
	// A table that was given another folder for its metadata has left its old versions here.
	uuid, _, _ := t.Whereabouts()
	if uuid != "" && c.homes[uuid] == connect.Resolve(log.location) {
		return nil
	}
	footprint, err := t.Footprint(ctx, time.Now())
	if err != nil {
		return err
	}
	// Metadata that is derived from a Delta table writes no data of its own.
	if c.logs[connect.Resolve(store.Join(log.location, "_delta_log"))] != nil {
		footprint.Places = nil
	}
	return c.add(ctx, "iceberg", log.location, footprint)
}
