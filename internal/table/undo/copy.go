package undo

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/desilt/desilt/internal/base/interrupt"
	"github.com/desilt/desilt/internal/base/lazyregexp"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// CopyTag is the pattern of what sets the name of a copy apart.
const CopyTag = `-undo[0-9a-f]{12}`

var copyTag = lazyregexp.New(CopyTag)

// CopyName returns a new name for a copy of a file. It starts and ends as the file's own does.
func CopyName(file string) string {
	name := OriginalName(file)
	end := strings.IndexByte(name+".", '.')
	return fmt.Sprintf("%s-undo%012x%s", name[:end], rand.Int64N(1<<48), name[end:])
}

// OriginalName returns the name of a file or, for a copy, of the file that was first copied.
func OriginalName(file string) string {
	name := path.Base(file)
	if !strings.Contains(name, "-undo") {
		return name
	}
	return copyTag.ReplaceAllString(name, "")
}

// File is a file that an undo needs.
type File struct {
	Path string
	// Size is table.AnySize if the table does not record it.
	Size int64
	// Copy is where the file is to be copied, if anywhere.
	Copy string
}

// Files checks and copies the files of one undo, across its attempts to commit.
type Files struct {
	Table    string
	Store    store.Store
	Progress func(done, total int64)

	oldCheck, newCheck table.Recheck

	mu sync.Mutex
	// written gives the size of each new file.
	written map[string]int64
}

// Check refuses unless every file is there, with the size that the table recorded.
func (f *Files) Check(ctx context.Context, files []File) error {
	return f.each(ctx, files, func(ctx context.Context, file File) error {
		entry, err := f.Store.Stat(ctx, file.Path)
		if err == nil && file.Size != table.AnySize && entry.Size != file.Size {
			return Refusef(f.Table, "the old file %s has %d bytes where the table recorded %d",
				file.Path, entry.Size, file.Size)
		}
		return f.explain(file.Path, err)
	})
}

// CheckOld is Check before an attempt to commit. A file that is already copied is no longer needed.
func (f *Files) CheckOld(ctx context.Context, files []File) error {
	needed := slices.DeleteFunc(slices.Clone(files), f.copied)
	return f.oldCheck.Do(len(needed), func() error { return f.Check(ctx, needed) })
}

func (f *Files) copied(file File) bool {
	_, made := f.written[file.Copy]
	return made
}

// CheckColumns refuses if an old data file has a column that would now be read differently.
// Changed returns the name of such a column among a file's, or "".
func (f *Files) CheckColumns(ctx context.Context, files []File, changed func([]schema.Field) string) error {
	return f.each(ctx, files, func(ctx context.Context, file File) error {
		footer, err := parquet.OpenFooter(ctx, f.Store, file.Path, file.Size)
		if err != nil {
			return f.explain(file.Path, err)
		}
		defer footer.Close()
		fields, err := footer.Schema()
		if err != nil {
			return err
		}
		if column := changed(fields); column != "" {
			return Refusef(f.Table, "the column %s has been added since, and the old file %s has values for it",
				column, file.Path)
		}
		return nil
	})
}

// explain turns the error of reading a file that is gone into a refusal.
func (f *Files) explain(file string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return Refusef(f.Table, "the old file %s is gone, as after a vacuum", file)
	}
	return err
}

// Copy makes the copies that an earlier attempt has not made.
func (f *Files) Copy(ctx context.Context, files []File) error {
	files = slices.DeleteFunc(slices.Clone(files), func(file File) bool { return file.Copy == "" || f.copied(file) })
	var done atomic.Int64
	return f.each(ctx, files, func(ctx context.Context, file File) error {
		f.Wrote(file.Copy, file.Size)
		if err := f.copy(ctx, file); err != nil {
			return f.explain(file.Path, fmt.Errorf("copying %s: %w", file.Path, err))
		}
		if f.Progress != nil {
			f.Progress(done.Add(1), int64(len(files)))
		}
		return nil
	})
}

// copy stays within a bucket where it can. On a disk a clone would be a link, and
// have the old file's age, so a vacuum could take it for an orphan before the commit.
func (f *Files) copy(ctx context.Context, file File) error {
	scheme, bucket, _ := store.ParseURL(file.Path)
	toScheme, toBucket, _ := store.ParseURL(file.Copy)
	if bucket == "" || scheme != toScheme || bucket != toBucket {
		return store.Copy(ctx, f.Store, file.Path, file.Copy)
	}
	if err := f.Store.Clone(ctx, []store.Pair{{From: file.Path, To: file.Copy}}); err != nil {
		return err
	}
	// Clone passes over a missing source.
	_, err := f.Store.Stat(ctx, file.Copy)
	return err
}

// Wrote records a new file.
func (f *Files) Wrote(file string, size int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.written == nil {
		f.written = map[string]int64{}
	}
	f.written[file] = size
}

// CheckNew comes just before a commit, and fails unless the new files are still as they were written.
func (f *Files) CheckNew(ctx context.Context) error {
	var files []table.NewFile
	for file, size := range f.written {
		files = append(files, table.NewFile{Path: file, Size: size})
	}
	return f.newCheck.Do(len(files), func() error { return table.CheckOutputs(ctx, f.Store, files) })
}

// Finish removes the new files if the undo certainly committed nothing. What it cannot remove is left for vacuum.
func (f *Files) Finish(ctx context.Context, committed bool, commitErr error) {
	if committed || errors.Is(commitErr, table.ErrOutcomeUnknown) || len(f.written) == 0 {
		return
	}
	ctx, cancel := interrupt.WithGrace(ctx)
	defer cancel()
	f.Store.Delete(ctx, slices.Collect(maps.Keys(f.written)))
}

func (f *Files) each(ctx context.Context, files []File, do func(context.Context, File) error) error {
	return parallel.ForEach(ctx, len(files), f.Store.Concurrency(), func(ctx context.Context, i int) error {
		return do(ctx, files[i])
	})
}
