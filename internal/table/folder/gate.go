package folder

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/errgroup"
	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

func (s *snapshot) Permit(ctx context.Context, operation table.Operation) error {
	t := s.table
	if operation != table.Compact {
		return failure.Refusef("%s is a plain folder with no log, so %s does not apply; convert it to Delta or Iceberg", t.root, operation)
	}
	found, err := inheritedHazards(ctx, t.store, t.root)
	if err != nil {
		return err
	}
	maps.Copy(found, s.hazards)
	if err := refuse(t.root, found, t.options.InPlace); err != nil {
		return err
	}
	if err := othersIdle(ctx, t.store, append(ancestors(t.root), s.journals...)); err != nil {
		return err
	}
	switch {
	case t.options.Out != "":
		return t.permitCopy(ctx)
	case t.options.InPlace:
		return nil
	}
	return failure.Refusef("%s is a plain folder, where files cannot be swapped atomically: a reader may see rows twice, or fail. "+
		"Use --out DIR for a compacted copy, or --in-place while nothing reads the folder", t.root)
}

func refuse(root string, found map[*hazard]string, inPlace bool) error {
	for _, h := range slices.Concat([]*hazard{icebergMetadata}, hazards, []*hazard{icebergFooter}) {
		switch where, seen := found[h]; {
		case seen && !h.copyIsSafe:
			return failure.Refusef("%s cannot be compacted because of %s: %s", root, where, h.reason)
		case seen && inPlace:
			return failure.Refusef("%s cannot be compacted in place because of %s: %s. --out DIR writes a copy", root, where, h.reason)
		}
	}
	return nil
}

// inheritedHazards looks in root and above it, and also finds empty folders, which a listing of files misses.
func inheritedHazards(ctx context.Context, s store.Store, root string) (map[*hazard]string, error) {
	var mu sync.Mutex
	found := map[*hazard]string{}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.Concurrency())
	look := func(h *hazard, probe func() (string, error)) {
		group.Go(func() error {
			where, err := probe()
			mu.Lock()
			defer mu.Unlock()
			if where > found[h] {
				found[h] = where
			}
			return ignoreForbidden(err)
		})
	}
	for _, dir := range append(ancestors(root), root) {
		look(icebergMetadata, func() (string, error) {
			return store.Find(ctx, s, store.Join(dir, "metadata"), store.ListOptions{NamesOnly: true}, isIcebergMetadata)
		})
		for _, h := range hazards {
			if h.inherited || h.name != "" && dir == root {
				look(h, func() (string, error) { return present(ctx, s, store.Join(dir, h.name)) })
			}
		}
	}
	err := group.Wait()
	return found, err
}

// present returns p if it is a file or a folder.
func present(ctx context.Context, s store.Store, p string) (string, error) {
	inside, err := store.Find(ctx, s, p, store.ListOptions{NamesOnly: true}, nil)
	if inside == "" && err == nil {
		_, err = s.Stat(ctx, p)
	}
	if err == nil {
		return p, nil
	} else if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return "", err
}

// ignoreForbidden lets a role that is confined to one prefix work within it.
func ignoreForbidden(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}

// othersIdle refuses if a swap is open in one of dirs, which overlap our folder.
func othersIdle(ctx context.Context, s store.Store, dirs []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.Concurrency())
	for _, dir := range dirs {
		group.Go(func() error {
			head, err := journal{s, dir}.head(ctx)
			if err == nil && head.Phase != idle {
				return failure.Refusef("a swap of the same files is unfinished in %s; let it end, or run compact --in-place on that folder", dir)
			}
			return ignoreForbidden(err)
		})
	}
	return group.Wait()
}
