package desilt

import (
	"context"
	"log/slog"
	"sync"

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
	// S3Commits is how the writers of a Delta table on S3 take turns.
	S3Commits S3Commits
	// FolderCommits permits commits to an Iceberg table that has no catalog.
	FolderCommits bool
	// Warn is told once of each store setting that has no effect. If it is nil, the default slog logger is.
	Warn func(warning string)
}

// S3Commits is a way for the writers of a Delta table on S3 to take turns. They must all use the same one.
type S3Commits string

// The ways that need no lock table. See also S3CommitsDynamoDB.
const (
	S3CommitsConditional S3Commits = "conditional" // Every writer commits with a conditional PUT.
	S3CommitsExclusive   S3Commits = "exclusive"   // Nothing else writes while Desilt does.
)

// S3CommitsDynamoDB is the way of S3DynamoDBLogStore, with the named DynamoDB table.
func S3CommitsDynamoDB(lockTable string) S3Commits { return S3Commits("dynamodb:" + lockTable) }

// Requests counts what a call sent to object stores. It is nil in a result if there were none.
type Requests struct {
	Get    int64 `json:"get"`
	Head   int64 `json:"head"`
	List   int64 `json:"list"`
	Put    int64 `json:"put"`
	Delete int64 `json:"delete"`
	// Failed counts those above that were throttled, met a server error or got no reply.
	Failed int64 `json:"failed"`
}

// requestsSent reads the meter that lakeOptions made.
func requestsSent(access lake.Options) *Requests { return (*Requests)(access.Store.Meter.Requests()) }

func (a Access) config() (*config.File, error) { return config.Load(a.ConfigFile) }

// lakeOptions returns options with a new meter in Store.Meter.
func (a Access) lakeOptions() lake.Options {
	return lake.Options{
		Store:         connect.Options{Settings: a.StorageOptions, Meter: new(store.Meter), Warn: a.warnOnce()},
		Coordination:  string(a.S3Commits),
		FolderCommits: a.FolderCommits,
	}
}

// warnOnce passes on each distinct warning, one at a time.
func (a Access) warnOnce() func(string) {
	var mu sync.Mutex
	seen := map[string]bool{}
	return func(warning string) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case seen[warning]:
		case a.Warn != nil:
			a.Warn(warning)
		default:
			slog.Warn(warning)
		}
		seen[warning] = true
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
