package deletes

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/base/memo"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

const (
	positionCacheBytes = 64 << 20
	// bitmapOverhead is roughly what an empty bitmap and its map entry occupy.
	bitmapOverhead = 300
)

// PositionFiles reads position delete files. It is safe for concurrent use.
type PositionFiles struct {
	store      store.Store
	projection *parquet.Projection
	cache      *memo.Cache[string, map[string]*roaring64.Bitmap]

	mutex   sync.Mutex
	indexes map[*table.DeleteRun]*targetIndex
}

// PositionFields returns the columns of a position delete file.
func PositionFields() []schema.Field {
	return []schema.Field{
		{Name: "file_path", ID: 2147483546, Type: schema.Type{Kind: schema.String}},
		{Name: "pos", ID: 2147483545, Type: schema.Type{Kind: schema.Int, Bits: 64}},
	}
}

// NewPositionFiles returns a reader with an empty cache.
func NewPositionFiles(s store.Store) *PositionFiles {
	fields := PositionFields()
	return &PositionFiles{
		store:      s,
		projection: parquet.NewProjection(fields, true),
		cache:      memo.New[string, map[string]*roaring64.Bitmap](positionCacheBytes),
		indexes:    map[*table.DeleteRun]*targetIndex{},
	}
}

// Positions returns the rows that d deletes from d.Target. The bitmap is the caller's.
func (p *PositionFiles) Positions(ctx context.Context, d *table.Delete) (*roaring64.Bitmap, error) {
	files, err := p.naming(ctx, d)
	if err != nil {
		return nil, err
	}
	deleted := roaring64.New()
	for _, file := range files {
		byTarget, err := p.load(ctx, file)
		if err != nil {
			return nil, err
		}
		if positions := byTarget[d.Target]; positions != nil {
			deleted.Or(positions.Clone())
		}
	}
	return deleted, nil
}

// TargetHashes returns the XXH3 hash of each data file's path that the file of d names.
func (p *PositionFiles) TargetHashes(ctx context.Context, d *table.Delete) (hashes []uint64, err error) {
	byTarget, err := p.load(ctx, d)
	for target := range byTarget {
		hashes = append(hashes, xxh3.HashString(target))
	}
	return hashes, err
}

func (p *PositionFiles) load(ctx context.Context, d *table.Delete) (map[string]*roaring64.Bitmap, error) {
	byTarget, err := p.cache.Get(ctx, d.Path, func() (map[string]*roaring64.Bitmap, int64, error) {
		byTarget, err := p.read(ctx, d)
		var size int64
		for target, positions := range byTarget {
			size += bitmapOverhead + int64(len(target)) + int64(positions.GetSizeInBytes())
		}
		return byTarget, size, err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the position deletes in %s: %w", d.Path, err)
	}
	return byTarget, nil
}

func (p *PositionFiles) read(ctx context.Context, d *table.Delete) (map[string]*roaring64.Bitmap, error) {
	file, err := parquet.Open(ctx, p.store, d.Path, d.Size)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	byTarget := map[string]*roaring64.Bitmap{}
	var target string
	var positions *roaring64.Bitmap
	err = scanRows(ctx, p.projection, file, func(_ int64, rows *rowBatch) error {
		columns := rows.spread()
		for row, path := range columns[0] {
			if path == nil || columns[1][row] == nil {
				return errors.New("a row lacks its file_path or pos")
			}
			if positions == nil || string(path) != target {
				target = string(path)
				if byTarget[target] == nil {
					byTarget[target] = roaring64.New()
				}
				positions = byTarget[target]
			}
			positions.Add(binary.LittleEndian.Uint64(columns[1][row]))
		}
		return nil
	})
	return byTarget, err
}
