package desilt

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/table"
)

// DetailResult describes a table's newest state.
type DetailResult struct {
	Table string `json:"table"`
	// Format is as in TableHealth.
	Format string `json:"format"`
	// ID is the table's own, which stays when it is renamed.
	ID       string `json:"id"`
	Location string `json:"location"`
	Version  string `json:"version"`
	// Created and Modified are in UTC, and zero if unknown.
	Created          time.Time `json:"created,omitzero"`
	Modified         time.Time `json:"modified,omitzero"`
	PartitionColumns []string  `json:"partition_columns"`
	// Order is the sort order or clustering that the table declares.
	Order string `json:"order,omitempty"`
	Files int64  `json:"files"`
	Bytes int64  `json:"bytes"`
	// Properties has "(hidden)" for each value that looks like a credential.
	Properties map[string]string `json:"properties"`
	// Features are those of its format that the table uses.
	Features []string `json:"features"`
}

// HistoryResult lists a table's commits, newest first.
type HistoryResult struct {
	Table   string         `json:"table"`
	History []HistoryEntry `json:"history"`
}

// HistoryEntry is one commit.
type HistoryEntry struct {
	Version      string    `json:"version"`
	Time         time.Time `json:"time"`
	Operation    string    `json:"operation"`
	Engine       string    `json:"engine,omitempty"`
	FilesAdded   int       `json:"files_added"`
	FilesRemoved int64     `json:"files_removed"`
	// Parameters and Metrics are what the writer recorded. Credentials are hidden as in DetailResult.
	Parameters map[string]string `json:"parameters,omitempty"`
	Metrics    map[string]string `json:"metrics,omitempty"`
}

func describeDetail(ctx context.Context, t table.Table) (*DetailResult, error) {
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	info := snapshot.Info()
	r := &DetailResult{
		Table:            t.Name(),
		Format:           info.Format,
		ID:               info.ID,
		Location:         info.Location,
		Version:          info.Version,
		Created:          info.Created.UTC(),
		Modified:         info.Modified.UTC(),
		PartitionColumns: []string{},
		Order:            info.Order.String(),
		Properties:       withoutSecrets(info.Properties),
		Features:         append([]string{}, info.Features...),
	}
	for _, column := range info.PartitionColumns {
		r.PartitionColumns = append(r.PartitionColumns, column.Name)
	}
	err = snapshot.Files(ctx, table.Scan{Summary: true}, func(f *table.File) error {
		r.Files++
		r.Bytes += f.Size
		return nil
	})
	if err != nil {
		return nil, err
	}
	return r, nil
}

func describeHistory(ctx context.Context, t table.Table, limit int) (*HistoryResult, error) {
	snapshot, err := t.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	commits, err := snapshot.History(ctx, limit)
	if err != nil {
		return nil, err
	}
	r := &HistoryResult{Table: t.Name(), History: []HistoryEntry{}}
	for _, c := range commits {
		r.History = append(r.History, HistoryEntry{
			Version:      c.Version,
			Time:         c.Time.UTC(),
			Operation:    c.Operation,
			Engine:       c.Engine,
			FilesAdded:   len(c.Added),
			FilesRemoved: c.FilesRemoved,
			Parameters:   withoutSecrets(c.Parameters),
			Metrics:      c.Metrics,
		})
	}
	return r, nil
}

var secret = regexp.MustCompile(
	`(?i)secret|passw(or)?d|token|credential|(access|account|api|private)[-._]?key|sas[-._]|connection-string`)

// withoutSecrets hides values that look like credentials, which some catalogs and users keep among the properties.
func withoutSecrets(properties map[string]string) map[string]string {
	shown := make(map[string]string, len(properties))
	for key, value := range properties {
		secretInJSON := strings.HasPrefix(value, "{") && secret.MatchString(value)
		if secret.MatchString(key) || secretInJSON {
			value = "(hidden)"
		}
		shown[key] = value
	}
	return shown
}
