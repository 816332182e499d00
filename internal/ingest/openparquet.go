package ingest

import (
	"bytes"
	"context"
	"io"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/store"
)

const (
	// maxInflatedParquet bounds a compressed Parquet file, which must be in memory to be read.
	maxInflatedParquet = 256 << 20
	// parquetWindow is how far each worker reads ahead in a large file.
	parquetWindow = 4 << 20
)

func (o *opener) startParquet(
	ctx context.Context, f *file, content record.Text, compressed bool,
) (release func(), err error) {
	if compressed && content.Rest != nil {
		content.Head, err = io.ReadAll(io.LimitReader(join(content), maxInflatedParquet))
		if err != nil {
			return nil, err
		}
		content.Rest = nil
		if len(content.Head) == maxInflatedParquet {
			return nil, record.Faultf(record.WholeFile,
				"it inflates to over %d MB; Parquet is compressed within, so decompress it", maxInflatedParquet>>20)
		}
	}
	ranges := watchedStore{o.store, &o.source.err}
	tail := content.Head
	if content.Rest != nil {
		// The hash needs every byte, and a stream that stood idle meanwhile might be cut off.
		if _, err := io.Copy(io.Discard, content.Rest); err != nil || o.source.size != f.Size {
			return nil, errMoving
		}
		tail = make([]byte, len(parquet.Magic))
		if err := ranges.ReadAt(ctx, f.Path, tail, f.Size-int64(len(tail))); err != nil {
			return nil, err
		}
	}
	if !bytes.HasSuffix(tail, []byte(parquet.Magic)) {
		return nil, &record.Fault{Scope: record.WholeFile, Cut: true, Cause: "it does not end with a Parquet footer"}
	}
	var opened *parquet.File
	if content.Rest == nil {
		opened, err = parquet.FromBytes(f.Path, content.Head)
	} else {
		opened, err = parquet.OpenFooter(ctx, ranges, f.Path, f.Size)
	}
	if err != nil {
		return nil, err
	}
	opened.Window = parquetWindow
	if err := o.parquet.Reset(ctx, opened); err != nil {
		return opened.Close, err
	}
	o.reader = &o.parquet
	return func() {
		o.parquet.Close()
		opened.Close()
	}, nil
}

// watchedStore keeps the error of a read, so that an outage is not taken for damage to the file.
type watchedStore struct {
	store.Store
	err *error
}

func (w watchedStore) ReadAt(ctx context.Context, path string, p []byte, offset int64) error {
	err := w.Store.ReadAt(ctx, path, p, offset)
	if err != nil {
		*w.err = err
	}
	return err
}
