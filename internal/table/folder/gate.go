package folder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/ownership"
)

func (s *snapshot) Permit(ctx context.Context, operation table.Operation) error {
	t := s.table
	if operation != table.Compact {
		return failure.Refusef("%s is a plain folder with no log, so %s does not apply; convert it to Delta or Iceberg",
			t.root, operation)
	}
	if err := s.listed().Permit(ctx, t.options.InPlace); err != nil {
		return fmt.Errorf("%s cannot be compacted: %w", t.Name(), err)
	}
	if err := s.checkHazards(ctx); err != nil {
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
	return failure.Refusef(
		"%s is a plain folder, where files cannot be swapped atomically: a reader may see rows twice, or fail. "+
			"Use --out DIR for a compacted copy, or --in-place while nothing reads the folder",
		t.root,
	)
}

// listed tells the decision on ownership what the listing showed.
func (s *snapshot) listed() *ownership.Folder {
	listed := &ownership.Folder{
		Store: s.table.store, Location: s.table.root, Signs: s.signs, Others: s.others,
		Compacted: s.version > 0 || len(s.journals) > 0,
	}
	if registered := s.table.options.Registered; registered != nil {
		listed.Registration = registered.Registration
	}
	if s.table.options.Out != "" {
		listed.CopiedSinks = s.sinks
	}
	for _, file := range s.files {
		if file.format == parquetFormat && file.outlying == nil {
			listed.Parquet = append(listed.Parquet, file.Entry)
		}
	}
	return listed
}

func (s *snapshot) checkHazards(ctx context.Context) error {
	t := s.table
	for _, h := range hazards {
		if h.copyIsSafe && !t.options.InPlace {
			continue
		}
		// Had the catalog said that the table is bucketed, it would have been refused by now.
		if h == hiveNames && t.options.Registered != nil && t.options.Registered.KnowsBuckets {
			continue
		}
		where := s.hazards[h]
		if where == "" && h == jobFolder {
			// A listing of files misses an empty folder.
			var err error
			where, err = present(ctx, t.store, store.Join(t.root, h.name))
			if err != nil {
				return err
			}
		}
		switch {
		case where == "":
		case h.copyIsSafe:
			return failure.Refusef("%s cannot be compacted in place because of %s: %s. --out DIR writes a copy",
				t.root, where, h.reason)
		default:
			return failure.Refusef("%s cannot be compacted because of %s: %s", t.root, where, h.reason)
		}
	}
	return nil
}

// present returns p if it is a file or a folder.
func present(ctx context.Context, s store.Store, p string) (string, error) {
	inside, err := store.Find(ctx, s, p, store.ListOptions{NamesOnly: true}, nil)
	if inside == "" && err == nil {
		_, err = s.Stat(ctx, p)
	}
	if err == nil {
		return p, nil
	}
	if errors.Is(err, fs.ErrNotExist) {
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
	return parallel.ForEach(ctx, len(dirs), s.Concurrency(), func(ctx context.Context, i int) error {
		head, err := newJournal(s, dirs[i]).state(ctx)
		if err == nil && head.Phase != idle {
			return failure.Refusef("a swap of the same files is unfinished in %s; "+
				"let it end, or run compact --in-place on that folder", dirs[i])
		}
		return ignoreForbidden(err)
	})
}
