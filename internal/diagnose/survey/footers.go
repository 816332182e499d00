package survey

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/diagnose/health"
	"github.com/desilt/desilt/internal/parquet"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// studyFooters are read to count row groups and see their ranges. Otherwise one is, to see V-Order.
const studyFooters = 256

var errEnough = errors.New("enough files")

// readFooters reads the census's sample. A file that cannot be read costs only a note.
func (s *surveyor) readFooters(ctx context.Context, census *health.Census) []health.Footer {
	files, err := s.sample(ctx, census)
	footers := make([]*health.Footer, len(files))
	failures := make([]error, len(files))
	// One unreadable file does not stop the others.
	stopped := parallel.ForEach(ctx, len(files), s.table.Store().Concurrency(), func(ctx context.Context, i int) error {
		footers[i], failures[i] = s.readFooter(ctx, files[i])
		return nil
	})
	if err := cmp.Or(err, stopped, cmp.Or(failures...)); err != nil {
		s.note("A sampled file could not be read: %v", err)
	}
	var read []health.Footer
	for _, footer := range footers {
		if footer != nil {
			read = append(read, *footer)
		}
	}
	return read
}

// sample falls back on the first files, where the census saw no paths.
func (s *surveyor) sample(ctx context.Context, census *health.Census) ([]table.File, error) {
	files := census.Sample
	var err error
	if len(files) == 0 && census.Files > 0 {
		err = s.snapshot.Files(ctx, table.Scan{Keep: s.request.Keep}, func(file *table.File) error {
			files = append(files, *file)
			if len(files) >= s.request.Sample {
				return errEnough
			}
			return nil
		})
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	return slices.DeleteFunc(files,
		func(file table.File) bool { return file.Pinned != "" || census.Info.NonParquet != "" }), err
}

func (s *surveyor) readFooter(ctx context.Context, file table.File) (*health.Footer, error) {
	opened, err := parquet.OpenFooter(ctx, s.table.Store(), file.Path, file.Size)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	footer := &health.Footer{
		Partition: file.Partition, Bytes: file.Size, Rows: opened.Rows, RowGroups: int64(len(opened.RowGroups)),
		VOrder: opened.VOrder(),
	}
	if len(s.request.Lookups) > 0 {
		footer.Groups, err = rowGroupRanges(opened, s.request.Lookups)
	}
	return footer, err
}

func rowGroupRanges(file *parquet.File, columns []health.Column) ([]health.RowGroup, error) {
	fields, err := file.Schema()
	if err != nil {
		return nil, err
	}
	metadata, err := file.Metadata()
	if err != nil {
		return nil, err
	}
	leaves := parquet.Leaves(fields)
	groups := make([]health.RowGroup, len(metadata.RowGroups))
	for _, column := range columns {
		at := slices.IndexFunc(leaves, func(leaf parquet.Leaf) bool {
			if leaf.Field.ID != 0 && column.Field.ID != 0 {
				return leaf.Field.ID == column.Field.ID
			}
			return slices.EqualFunc(leaf.Path, column.Stored, strings.EqualFold)
		})
		for i, group := range metadata.RowGroups {
			// A file from before the column was added has no statistics to skip it by.
			bounds := table.Range{Nulls: -1}
			if at >= 0 && at < len(group.Columns) {
				bounds = statisticsRange(&group.Columns[at].MetaData, &leaves[at].Field.Type, &column.Field.Type)
			}
			groups[i] = health.RowGroup{Rows: group.NumRows, Ranges: append(groups[i].Ranges, bounds)}
		}
	}
	return groups, nil
}

func statisticsRange(chunk *format.ColumnMetaData, stored, wanted *schema.Type) table.Range {
	decode := func(encoded []byte) schema.Value {
		if encoded == nil || stored.Kind != wanted.Kind || stored.Unsigned != wanted.Unsigned {
			return nil
		}
		if stored.Kind == schema.Decimal && chunk.Type != format.Int32 && chunk.Type != format.Int64 {
			return schema.BigEndianDecimal(encoded)
		}
		value, _ := stored.Decode(encoded) // A bound that cannot be read is unknown.
		ticks, ok := value.(int64)
		if ok && stored.Unit > wanted.Unit {
			return ticks / int64(stored.Unit/wanted.Unit)
		}
		if ok && stored.Unit < wanted.Unit {
			return ticks * int64(wanted.Unit/stored.Unit)
		}
		return value
	}
	return table.Range{
		Min:   decode(chunk.Statistics.MinValue),
		Max:   decode(chunk.Statistics.MaxValue),
		Nulls: chunk.Statistics.NullCount,
	}
}
