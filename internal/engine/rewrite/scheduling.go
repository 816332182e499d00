package rewrite

import (
	"context"

	"github.com/desilt/desilt/internal/table"
)

// longJobBytes is the size from which a job keeps a core busy, where smaller ones mostly wait for the store.
const longJobBytes = 16 << 20

func totalSize(files []table.File) (size int64) {
	for i := range files {
		size += files[i].Size
	}
	return size
}

// memoryFor returns how much of the budget a job reserves.
func (e *Engine) memoryFor(job *Job) int64 {
	size := totalSize(job.Inputs)
	memory := min(4*size+e.batchBytes(), 3*e.groupBytes(job.Layout)/2+2*e.readAhead())
	if job.Order.Curve != "" {
		memory = max(sortExpansion*size+memory/2, e.memory/int64(e.cores))
	}
	return min(memory, e.memory)
}

// acquireCore makes a long job wait until a core is free. Short jobs start at once.
func (r *run) acquireCore() {
	r.hasCore = totalSize(r.job.Inputs) >= longJobBytes
	if r.hasCore {
		r.longJobs <- struct{}{}
	}
	// Starts are staggered. Otherwise all jobs would write at the same moments, and the disk would idle in between.
	r.starting = r.hasCore && !r.remote()
	if r.starting {
		r.startingJobs <- struct{}{}
	}
}

// started lets another job begin, once this one has something to write or is half done.
func (r *run) started() {
	if r.starting {
		<-r.startingJobs
		r.starting = false
	}
}

// releaseCore lets the next job start. It may be called again.
func (r *run) releaseCore() {
	r.started()
	if r.hasCore {
		<-r.longJobs
		r.hasCore = false
	}
}

// decompressAhead does a part of the columns' work as an input is opened, if cores would otherwise be idle.
// With few cores it would only push the data out of the cache. A remote store reads too far ahead for the memory.
func (a *attempt) decompressAhead(ctx context.Context, in *input) {
	const (
		maxExpansion = 4
		// A merge has little for its second core to do if one column holds this share of the raw bytes.
		dominantShare = 0.75
	)
	jobs := len(a.longJobs)
	if jobs == 0 || a.remote() {
		return
	}
	limit := min(maxExpansion*in.Size, a.inputBytes())
	switch {
	case a.cores > 2*jobs:
		in.data.DecompressAhead(ctx, 0, limit)
	case a.cores == 2*jobs && !a.sorts():
		in.data.DecompressAhead(ctx, dominantShare, limit)
	}
}
