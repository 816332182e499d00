package sorting

import "unsafe"

const (
	// leastRunBytes is about what the processor's cache holds, so that taking a run's rows out of order is cheap.
	leastRunBytes = 16 << 20
	// leastLeafBytes gives a wide table longer runs, so that each column still moves many rows at a time.
	leastLeafBytes = 128 << 10
	// mostRunBytes and mostColumnBytes keep every offset within a column below 2^31.
	mostRunBytes    = 512 << 20
	mostColumnBytes = 1536 << 20
	// wantedRuns is the most runs, while memory allows longer ones. More would make each one's share of a slab too small.
	wantedRuns = 64

	leastBlockBytes = 16 << 10
	leastPieceBytes = 256
	mostBlockBytes  = 1 << 20
)

// sizes is how a sort divides its memory. Rows count as they would be without dictionaries.
type sizes struct {
	// batches of runBytes are filled and sorted at once. Runs stay in memory up to residentBytes.
	runBytes, batches, residentBytes int
	blockBytes                       int
	// A merge holds a block of each run, in mergeBytes, and has slabs of slabBytes under way.
	mergeBytes, slabBytes, slabs int
}

func (s *Sorter) plan() (size sizes) {
	memory := s.options.Memory
	total := max(1, s.expectedBytes)
	size.runBytes = min(mostRunBytes, memory/3, max(leastRunBytes, leastLeafBytes*len(s.leaves), total/wantedRuns))
	size.batches = max(2, min(s.options.Workers+1, memory/4/size.runBytes))
	size.residentBytes = memory*9/10 - size.batches*size.runBytes*5/4

	size.mergeBytes = memory / 10
	size.slabBytes = min(size.runBytes/2, memory/20)
	size.slabs = max(2, min(s.options.Workers+1, memory/6/size.slabBytes))
	// The list of blocks must fit too, however many there are.
	least := max(leastBlockBytes, leastPieceBytes*len(s.leaves), int(unsafe.Sizeof(extent{}))*(total/(memory/8)))
	size.blockBytes = min(mostBlockBytes, size.slabBytes/2, max(least, size.slabBytes/(1+total/size.runBytes)))
	return size
}
