package sorting

import "unsafe"

const (
	// minRunBytes is about what the processor's cache holds, so that taking a run's rows out of order is cheap.
	minRunBytes = 16 << 20
	// minLeafBytes gives a wide table longer runs, so that each column still moves many rows at a time.
	minLeafBytes = 320 << 10
	// maxRunBytes and maxColumnBytes keep every offset within a column below 2^31.
	maxRunBytes    = 512 << 20
	maxColumnBytes = 1536 << 20
	// wantedRuns is the most runs, while memory allows longer ones. More would make each one's share of a slab too small.
	wantedRuns = 160

	minBlockBytes       = 16 << 10
	minColumnBlockBytes = 256
	maxBlockBytes       = 1 << 20
)

// memoryPlan is how a sort divides its memory. Rows count as they would be without dictionaries.
type memoryPlan struct {
	// batches of runBytes are filled and sorted at once. Runs stay in memory up to residentBytes.
	runBytes, batches, residentBytes int
	// A batch that spills packs spillBytes of blocks at a time.
	blockBytes, spillBytes int
	// A merge holds a block of each run, in mergeBytes, and has slabs of slabBytes under way.
	mergeBytes, slabBytes, slabs int
}

func (s *Sorter) memoryPlan() (size memoryPlan) {
	memory := s.options.Memory
	total := max(1, s.expectedBytes)
	size.runBytes = min(maxRunBytes, memory/3, max(minRunBytes, minLeafBytes*len(s.leaves), total/wantedRuns))
	size.batches = max(2, min(s.options.Workers+1, memory/4/size.runBytes))
	size.spillBytes = min(size.runBytes, memory/32/(size.batches-1))
	size.residentBytes = memory*9/10 - size.batches*size.runBytes*5/4 - (size.batches-1)*size.spillBytes

	size.mergeBytes = memory / 10
	size.slabBytes = min(max(minRunBytes*3/4, size.runBytes/2), memory/20)
	size.slabs = max(2, min(s.options.Workers+1, memory/6/size.slabBytes))
	// The list of blocks must fit too, however many there are.
	least := max(minBlockBytes, minColumnBlockBytes*len(s.leaves), int(unsafe.Sizeof(extent{}))*(total/(memory/8)))
	size.blockBytes = min(maxBlockBytes, size.slabBytes/2, max(least, size.slabBytes/(1+total/size.runBytes)))
	return size
}
