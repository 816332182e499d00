package main

import (
	"cmp"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"sync"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/engine/rewrite"
)

// bytesPerPlannedFile is about what a plan holds in memory for each input.
const bytesPerPlannedFile = 400

// limitMemory wraps a progress callback so that, once a rewrite starts, the
// garbage collector keeps the process within --memory plus the plan.
func limitMemory(r desilt.Resources, report func(desilt.Progress)) func(desilt.Progress) {
	var once sync.Once
	return func(p desilt.Progress) {
		if p.Stage == desilt.Compacting {
			once.Do(func() { limitHeap(cmp.Or(r.Memory, rewrite.DefaultMemory), p.Total*bytesPerPlannedFile) })
		}
		report(p)
	}
}

// limitIngestHeap leaves an eighth spare, since many workers can allocate faster than the collector frees.
func limitIngestHeap(memory int64) { limitHeap(cmp.Or(memory, rewrite.DefaultMemory)/8*7, 0) }

// limitHeap makes the garbage collector keep the process within memory plus extra, unless GOMEMLIMIT is set.
func limitHeap(memory, extra int64) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// The collector's limit does not count the program's own code, nor what is allocated while it runs.
	heap := max(memory-rewrite.ProgramSize-min(memory/16, 8<<20), 2*rewrite.LeastMemory)
	debug.SetMemoryLimit(heap + extra)
}

// profiled runs a command, and writes a CPU profile of it if DESILT_CPUPROFILE names a file.
func profiled(run func() error) error {
	path := os.Getenv("DESILT_CPUPROFILE")
	if path == "" {
		return run()
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	defer pprof.StopCPUProfile()
	return run()
}
