package deletes

import (
	"testing"

	"github.com/desilt/desilt/internal/parquet"
)

func TestABatchKeepsItsBuffersWhenKeysAndPositionsAlternate(t *testing.T) {
	var b rowBatch
	b.setLeaves(make([]parquet.Leaf, 2))
	allocations := testing.AllocsPerRun(10, func() {
		b.setLeaves(b.leaves[:1])
		b.setLeaves(b.leaves[:2])
	})
	if allocations > 0 {
		t.Errorf("each pair of files allocates %v times", allocations)
	}
}
