package deletes

import (
	"context"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/table"
)

// targetIndex says which position delete files of a run name each data file, so that an input need not try them all.
type targetIndex struct {
	mutex sync.Mutex
	// The files from first on have been read. Earlier ones may be unreadable, and apply to no input so far.
	first int
	// places is by the hash of a data file's path. A collision only adds a file that has nothing for that path.
	places map[uint64][]int
}

// naming returns d itself or, if it stands for files of a run, those that may name its Target.
func (p *PositionFiles) naming(ctx context.Context, d *table.Delete) (files []*table.Delete, err error) {
	if d.Run == nil {
		return []*table.Delete{d}, nil
	}
	x := p.indexOf(d.Run)
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if err := p.extend(ctx, x, d); err != nil {
		return nil, err
	}
	for _, place := range x.places[xxh3.HashString(d.Target)] {
		if place >= d.First {
			files = append(files, d.Run.Files[place])
		}
	}
	return files, nil
}

func (p *PositionFiles) indexOf(run *table.DeleteRun) *targetIndex {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.indexes[run] == nil {
		p.indexes[run] = &targetIndex{first: len(run.Files), places: map[uint64][]int{}}
	}
	return p.indexes[run]
}

// extend makes the index cover all the files that d stands for.
func (p *PositionFiles) extend(ctx context.Context, x *targetIndex, d *table.Delete) error {
	if d.First >= x.first {
		return nil
	}
	named, err := parallel.Map(ctx, d.Run.Files[d.First:x.first], p.store.Concurrency(), p.TargetHashes)
	if err != nil {
		return err
	}
	for i, hashes := range named {
		for _, hash := range hashes {
			x.places[hash] = append(x.places[hash], d.First+i)
		}
	}
	x.first = d.First
	return nil
}
