package ingest

import (
	"context"
	"runtime/debug"

	"golang.org/x/sync/semaphore"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/ingest/record"
)

// A quarter of the memory is for the workers' own buffers, and a quarter for the large records and Parquet pages
// that they meet. The rest is the output's.
const (
	// A worker takes from leastWorkerBytes to mostWorkerBytes, by its files, and columnBytes for each column.
	leastWorkerBytes = 2 << 20
	mostWorkerBytes  = 12 << 20
	columnBytes      = 1 << 10
	// leastColumnMemory is what each column needs in all: in the workers, in the writer, and in a file's footer.
	leastColumnMemory = 80 << 10
	// inflation is how many times its size a compressed file may take as text and columns.
	inflation = 16
)

// checkWidth refuses a table whose columns' buffers would outgrow the memory.
func (r *run) checkWidth(columns int) error {
	needed := int64(columns) * leastColumnMemory
	if needed <= r.Memory {
		return nil
	}
	return &problem{path: r.Source.Location, Fault: *record.Faultf(record.Undecided,
		"%s need %s of memory; raise --memory", units.Plural(columns, "column"), units.FormatSize(needed))}
}

// workersFor returns how many workers the store can keep busy and the memory can hold.
func (r *run) workersFor(files []*file, columns int) int {
	averageSize := totalSize(files) / int64(max(1, len(files)))
	each := min(max(inflation*averageSize, leastWorkerBytes), mostWorkerBytes) + int64(columns)*columnBytes
	return max(1, min(r.Source.Store.Concurrency(), int(r.Memory/4/each)))
}

// largeReads is the memory that workers share for what their own buffers cannot hold.
type largeReads struct {
	size int64
	free *semaphore.Weighted
}

func newLargeReads(memory int64) largeReads {
	return largeReads{size: memory / 4, free: semaphore.NewWeighted(memory / 4)}
}

// reserve waits until the opener may hold so many bytes. One that needs all the shared memory, or more, reads alone.
func (o *opener) reserve(bytes int64) {
	wanted := min(bytes, o.shared.size)
	if bytes > o.budget.Memory {
		defer freeHugeCopies()
	}
	if bytes <= leastWorkerBytes || wanted <= o.reserved {
		return
	}
	// Nobody waits while holding a reservation, so the wait ends when the others finish their files.
	o.shared.free.Release(o.reserved)
	_ = o.shared.free.Acquire(context.Background(), wanted) // That context never ends.
	o.reserved = wanted
}

// releaseMemory ends a file's reservation, and drops the buffers that grew under it.
func (o *opener) releaseMemory() {
	if o.reserved == 0 {
		return
	}
	o.json = record.JSON{Records: o.json.Records}
	o.csv = record.CSV{CSVOptions: o.csv.CSVOptions}
	o.parquet = record.Parquet{ParquetOptions: o.parquet.ParquetOptions}
	if o.reserved == o.shared.size {
		freeHugeCopies()
	}
	o.shared.free.Release(o.reserved)
	o.reserved = 0
}

// freeHugeCopies comes between the steps that each copy a huge record. The collector's own pace would let two or
// three dead copies stand, and the next seldom fits where one was.
func freeHugeCopies() { debug.FreeOSMemory() }
