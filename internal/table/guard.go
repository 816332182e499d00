package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/base/retry"
	"github.com/desilt/desilt/internal/store"
)

// This file is the guard that every commit passes: its files are checked before it is sent, and it is read back
// afterwards. Package tabletest holds each format to that.

// AnySize, as the Size of a NewFile, asks the guard only whether the file exists.
const AnySize = -1

const (
	readBackTries = 4
	readBackPause = 100 * time.Millisecond
)

// BrokenOutputs returns, by position, the rewrites of which a new file is missing or has another size.
// A vacuum with a short retention can take a file before its commit, and committing it then would lose rows.
func BrokenOutputs(ctx context.Context, s store.Store, rewrites []Rewrite) (map[int]error, error) {
	var files []*NewFile
	var positions []int
	for i := range rewrites {
		for k := range rewrites[i].Added {
			files = append(files, &rewrites[i].Added[k])
			positions = append(positions, i)
		}
	}
	damages, err := parallel.Map(ctx, files, s.Concurrency(), func(ctx context.Context, file *NewFile) (string, error) {
		return damageTo(ctx, s, file)
	})
	broken := map[int]error{}
	for i, damage := range damages {
		if damage != "" {
			broken[positions[i]] = fmt.Errorf("the new file %s is not as it was written: %s", files[i].Path, damage)
		}
	}
	return broken, err
}

func damageTo(ctx context.Context, s store.Store, file *NewFile) (string, error) {
	entry, err := s.Stat(ctx, store.LocalPath(file.Path))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "it was deleted before its commit, perhaps by a vacuum", nil
	case err != nil:
		return "", fmt.Errorf("checking the new file %s: %w", file.Path, err)
	case file.Size != AnySize && entry.Size != file.Size:
		return fmt.Sprintf("it has %d bytes instead of %d", entry.Size, file.Size), nil
	}
	return "", nil
}

// CheckOutputs is BrokenOutputs for a commit that needs all its files.
func CheckOutputs(ctx context.Context, s store.Store, files []NewFile) error {
	broken, err := BrokenOutputs(ctx, s, []Rewrite{{Added: files}})
	if err == nil && len(broken) > 0 {
		return fmt.Errorf("nothing was committed, because %w; run the command again", broken[0])
	}
	return err
}

// ReadBack reads what tells whether a commit landed. It retries after a failure, since a commit that cannot be
// read back is in doubt however it was answered. Something that does not exist is an answer, not a failure.
func ReadBack[T any](ctx context.Context, read func(context.Context) (T, error)) (T, error) {
	var found T
	transient := func(err error) bool { return !errors.Is(err, fs.ErrNotExist) }
	err := retry.NewBackoff(readBackPause, readBackPause).Do(ctx, readBackTries, transient, func() (err error) {
		found, err = read(ctx)
		return err
	})
	return found, err
}

// Unconfirmed is the error of a commit that was sent and could not be found in the table. It keeps only the text of
// the cause, whose class would tell callers that nothing happened.
func Unconfirmed(commit string, cause error) error {
	return fmt.Errorf("%s: %w, so its files were kept; it is safe to run the command again: %s",
		commit, ErrOutcomeUnknown, cause.Error())
}
