package desilt

import (
	"context"

	"github.com/desilt/desilt/internal/base/config"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/connect"
	"github.com/desilt/desilt/internal/table"
)

// Access says how tables are reached. The options of every command embed it.
// Credentials come from each vendor's standard chain.
type Access struct {
	// ConfigFile overrides the search for desilt.yaml.
	ConfigFile string
	// StorageOptions override the environment, under its names, such as AWS_ENDPOINT_URL.
	StorageOptions map[string]string
	// S3Commits is how the writers of a Delta table on S3 take turns:
	// "conditional", "exclusive" or "dynamodb:TABLE".
	S3Commits string
	// FolderCommits permits commits to an Iceberg table that has no catalog.
	FolderCommits bool
}

// Requests counts what a call sent to object stores.
type Requests = store.Requests

func (a Access) config() (*config.File, error) { return config.Load(a.ConfigFile) }

// lakeOptions returns options with a new meter in Store.Meter.
func (a Access) lakeOptions() lake.Options {
	return lake.Options{
		Store:        connect.Options{Settings: a.StorageOptions, Meter: new(store.Meter)},
		Coordination: a.S3Commits, FolderCommits: a.FolderCommits,
	}
}

// open opens a table by its location or its name in the configuration file.
func (a Access) open(ctx context.Context, name string) (table.Table, error) {
	return a.openWith(ctx, name, a.lakeOptions())
}

func (a Access) openWith(ctx context.Context, name string, options lake.Options) (table.Table, error) {
	file, err := a.config()
	if err != nil {
		return nil, err
	}
	return lake.Open(ctx, file.Locate(name), options)
}

// stage adapts a progress callback, which may be nil, to one stage of the work.
func stage(report func(Progress), name string) func(done, total int64) {
	if report == nil {
		return nil
	}
	return func(done, total int64) { report(Progress{Stage: name, Done: done, Total: total}) }
}
