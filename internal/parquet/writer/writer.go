package writer

import (
	"io"

	"github.com/desilt/desilt/internal/parquet/column"
)

// Writer writes one Parquet file. It ends a row group after the first Write that fills it.
type Writer struct {
	encoder *Encoder
	file    *File
}

// New returns a writer of one file, which is complete only after Close.
func New(out io.Writer, options Options) (*Writer, error) {
	encoder, err := NewEncoder(options)
	if err != nil {
		return nil, err
	}
	return &Writer{encoder: encoder, file: NewFile(out, encoder)}, nil
}

// Write adds rows, as one vector for each of parquet.Leaves. It copies what it keeps.
func (w *Writer) Write(columns []*column.Vector, rows int) error {
	e := w.encoder
	err := e.Append(int64(rows), func(leaf int, sink Sink) error { return sink(columns[leaf]) })
	if err != nil {
		return err
	}
	if e.Rows() >= DefaultRowGroupRows || e.Size() >= e.options.RowGroupBytes {
		return w.flush(true)
	}
	return nil
}

func (w *Writer) flush(full bool) error {
	if w.encoder.Rows() == 0 {
		return nil
	}
	group, err := w.encoder.Finish(full)
	if err != nil {
		return err
	}
	return w.file.WriteRowGroup(group)
}

// Close writes the last rows and the footer. It does not close the io.Writer.
func (w *Writer) Close() (Summary, error) {
	if err := w.flush(false); err != nil {
		return Summary{}, err
	}
	return w.file.Close(nil)
}
