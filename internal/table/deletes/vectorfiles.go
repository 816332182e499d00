package deletes

import (
	"context"
	"fmt"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/base/memo"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const (
	blockSize        = 4 << 20
	vectorCacheBytes = 64 << 20
)

// vectorFiles reads stored vectors. A file that is asked for once costs one
// ranged read; one that many inputs share is read in blocks, each once.
type vectorFiles struct {
	store  store.Store
	seen   sync.Map
	sizes  *memo.Cache[string, int64]
	blocks *memo.Cache[block, []byte]
}

type block struct {
	path  string
	start int64
}

func newVectorFiles(s store.Store) *vectorFiles {
	return &vectorFiles{
		store:  s,
		sizes:  memo.New[string, int64](1 << 20),
		blocks: memo.New[block, []byte](vectorCacheBytes),
	}
}

// positions returns the rows that a vector deletes from a file of so many rows.
func (v *vectorFiles) positions(ctx context.Context, vector *table.Delete, rows int64) (*roaring64.Bitmap, error) {
	if vector.Path == "" {
		return decodeVector(vector.Inline, vector.Rows, rows)
	}
	frame, err := v.read(ctx, vector.Path, vector.Offset, vector.Size)
	if err != nil {
		return nil, err
	}
	body, err := unframe(frame)
	if err != nil {
		return nil, err
	}
	return decodeVector(body, vector.Rows, rows)
}

func (v *vectorFiles) read(ctx context.Context, path string, offset, size int64) ([]byte, error) {
	if offset < 0 || size <= 0 {
		return nil, fmt.Errorf("the table gives it offset %d and size %d", offset, size)
	}
	if _, shared := v.seen.LoadOrStore(path, true); !shared && size <= blockSize {
		data := make([]byte, size)
		return data, v.store.ReadAt(ctx, path, data, offset)
	}
	fileSize, err := v.sizes.Get(ctx, path, func() (int64, int64, error) {
		entry, err := v.store.Stat(ctx, path)
		return entry.Size, int64(len(path)), err
	})
	if err != nil {
		return nil, err
	}
	if size > fileSize || offset > fileSize-size {
		return nil, fmt.Errorf("its %d bytes at offset %d lie past the end of a file of %d", size, offset, fileSize)
	}
	data := make([]byte, 0, size)
	for start := offset - offset%blockSize; start < offset+size; start += blockSize {
		content, err := v.blocks.Get(ctx, block{path, start}, func() ([]byte, int64, error) {
			content := make([]byte, min(blockSize, fileSize-start))
			return content, int64(len(content)), v.store.ReadAt(ctx, path, content, start)
		})
		if err != nil {
			return nil, err
		}
		data = append(data, content[max(0, offset-start):min(blockSize, offset+size-start)]...)
	}
	return data, nil
}
