package desilt

import (
	"context"

	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/sql/statement"
	"github.com/desilt/desilt/internal/table"
)

// LayoutResult is the partitioning and order that ALTER TABLE left or, in a dry run, would leave.
// No file is rewritten until the next compaction.
type LayoutResult struct {
	Table       string   `json:"table"`
	PartitionBy []string `json:"partition_by"`
	// Order is the clustering or sort order, as in "sort(a, b)".
	Order string `json:"order,omitempty"`
	// Version is the table's version after the change, or empty if nothing was committed.
	Version string `json:"version,omitempty"`
	// Warnings tell what the change means for the table's other users.
	Warnings []string `json:"warnings,omitempty"`
	DryRun   bool     `json:"dry_run"`
}

func (o SQLOptions) arrange(ctx context.Context, t table.Table, action statement.Arrange) (*LayoutResult, error) {
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	wanted, err := action.Arrangement(snapshot.Info())
	if err != nil {
		return nil, err
	}
	declared, err := compact.Declare(ctx, t, wanted, o.DryRun, o.Warn)
	if err != nil {
		return nil, err
	}
	info := declared.Info
	if info == nil {
		info = snapshot.Info()
	}
	return &LayoutResult{
		Table:       t.Name(),
		PartitionBy: info.Partitioning(),
		Order:       info.Order.String(),
		Version:     declared.Version,
		Warnings:    declared.Effects,
		DryRun:      o.DryRun,
	}, nil
}
