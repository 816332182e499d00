package desilt

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/ingest"
	"github.com/desilt/desilt/internal/store/connect"
)

// The defaults of IngestOptions.
const (
	DefaultIngestEvery     = 5 * time.Minute
	DefaultIngestSettle    = time.Second
	DefaultIngestBatchSize = 4 << 30 // 4 GB
)

// IngestOptions are the options of Ingest.
type IngestOptions struct {
	Access
	Resources
	Reading

	// Include and Exclude are globs for a file's path below the source or, without a slash, its name.
	Include, Exclude []string
	// SourceName stands for the source's folder in the record of loaded files, so
	// that the folder can move. Under a new name, every file is loaded again.
	SourceName string
	// Settle is how long a file on a disk must have been unchanged before it is loaded.
	Settle *time.Duration
	// Changed is for files that were rewritten after they were loaded. By default they are refused.
	Changed Handling
	// Rejects is a folder for bad records, which otherwise are errors.
	Rejects string

	// PartitionBy lists the partition columns of a new table, or transforms such as day(ts).
	PartitionBy []string
	// MergeSchema adds new fields to the table, and Drop names fields to leave out.
	MergeSchema bool
	Drop        []string
	// Types gives the types of new columns, as in "zip": "string", in place of inferred ones.
	Types map[string]string

	// TargetSize and Codec override the table's.
	TargetSize int64
	Codec      Codec
	// MaxRecordsPerFile is the most rows in a new file. 0 is no limit.
	MaxRecordsPerFile int64
	// BatchSize is the most bytes of source files in one commit.
	BatchSize int64
	// Watch keeps going until the context ends, with a commit Every so often, or sooner for a full batch.
	Watch bool
	Every time.Duration

	DryRun   bool
	Progress func(Progress)
	// Log is told of each commit, and of failures after which a watch goes on.
	Log func(message string)
}

// Ingest loads the JSON, CSV and Parquet files at source that the table has not
// taken in yet, and creates the table if it is missing. With an error, a result
// says what was committed before it.
func Ingest(ctx context.Context, source, name string, options IngestOptions) (*IngestResult, error) {
	started := time.Now()
	access := options.lakeOptions()
	request, err := options.request()
	if err != nil {
		return nil, err
	}
	request.Source, err = ingestPlace(ctx, source, access)
	if err != nil {
		return nil, err
	}
	if options.Rejects != "" {
		request.Rejects, err = ingestPlace(ctx, options.Rejects, access)
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(request.Source.Location+"/", request.Rejects.Location+"/") {
			return nil, failure.Usagef(
				"the rejects folder %s holds the source; give it a folder of its own", options.Rejects)
		}
	}
	file, err := options.config()
	if err != nil {
		return nil, err
	}
	t, err := lake.OpenOrCreate(ctx, file.Locate(name), access)
	if err != nil {
		return nil, err
	}
	var done *ingest.Result
	if options.Watch {
		done, err = ingest.Watch(ctx, t, request, cmp.Or(options.Every, DefaultIngestEvery))
	} else {
		done, err = ingest.Run(ctx, t, request)
	}
	if done == nil {
		return nil, err
	}
	result := ingestResults.Public(done)
	result.Seconds = time.Since(started).Seconds()
	result.Requests = requestsSent(access)
	return result, err
}

func ingestPlace(ctx context.Context, location string, access lake.Options) (ingest.Place, error) {
	s, absolute, err := connect.Open(ctx, location, access.Store)
	if err != nil {
		return ingest.Place{}, err
	}
	return ingest.Place{Store: s, Location: connect.Resolve(absolute)}, nil
}
