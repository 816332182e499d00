package desilt

import (
	"context"

	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/table"
)

// UndoOptions are the options of Undo.
type UndoOptions struct {
	Access
	// Compaction is any version that the compaction committed. By default the last compaction is undone.
	Compaction string
	DryRun     bool
	Progress   func(Progress)
}

// UndoResult is what an undo did or, in a dry run, would do.
type UndoResult struct {
	Table string `json:"table"`
	// Version is the new version, if there is one.
	Version string `json:"version,omitempty"`
	// Undone names the compaction: its versions, or a folder's swaps. It is empty if there was nothing to undo.
	Undone []string `json:"undone"`
	// FilesRestored counts the old files that came back, and FilesRemoved the merged ones that they replace.
	FilesRestored int64     `json:"files_restored"`
	BytesRestored int64     `json:"bytes_restored"`
	FilesRemoved  int64     `json:"files_removed"`
	BytesRemoved  int64     `json:"bytes_removed"`
	Notes         []string  `json:"notes,omitempty"`
	DryRun        bool      `json:"dry_run"`
	Requests      *Requests `json:"requests,omitempty"`
}

// Undo puts back the files that Desilt's last compaction replaced, and keeps what
// others wrote since. No row changes. If that compaction is already undone, it does nothing.
func Undo(ctx context.Context, name string, options UndoOptions) (*UndoResult, error) {
	access := options.lakeOptions()
	t, err := options.openWith(ctx, name, access)
	if err != nil {
		return nil, err
	}
	outcome, err := t.Undo(ctx, table.UndoRequest{
		Compaction: options.Compaction,
		DryRun:     options.DryRun,
		Progress:   Restoring.reportTo(options.Progress),
		Move:       compact.MoveAll,
	})
	if err != nil && outcome.FilesRestored == 0 {
		return nil, err
	}
	return &UndoResult{
		Table:         t.Name(),
		Version:       outcome.Version,
		Undone:        append([]string{}, outcome.Undone...),
		FilesRestored: outcome.FilesRestored,
		BytesRestored: outcome.BytesRestored,
		FilesRemoved:  outcome.FilesRemoved,
		BytesRemoved:  outcome.BytesRemoved,
		Notes:         outcome.Notes,
		DryRun:        options.DryRun,
		Requests:      requestsSent(access),
	}, err
}
