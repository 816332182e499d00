package compact

import (
	"context"

	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/engine/plan"
	"github.com/desilt/desilt/internal/table"
)

// survey is what planning reads from a snapshot.
type survey struct {
	partitions map[string]*[]table.File
	// pinned counts files by the reason why they must stay.
	pinned  map[string]int
	size    tableSize
	history []table.Commit
}

// takeSurvey lists the selected files and, to choose a target size, reads the table's size and history.
func takeSurvey(ctx context.Context, snapshot table.Snapshot, scan table.Scan, chooseTarget bool) (*survey, error) {
	s := &survey{partitions: map[string]*[]table.File{}, pinned: map[string]int{}}
	group, ctx := parallel.WithContext(ctx)
	if chooseTarget {
		group.Go(func() (err error) {
			s.history, err = snapshot.History(ctx, plan.HistoryDepth)
			return err
		})
	}
	group.Go(func() error {
		err := snapshot.Files(ctx, scan, s.add)
		if scan.Keep != nil {
			s.size = (tableSize{})
			if chooseTarget && err == nil {
				s.size, err = measure(ctx, snapshot)
			}
		}
		return err
	})
	return s, group.Wait()
}

func (s *survey) add(f *table.File) error {
	files := s.partitions[f.Partition.Key]
	if files == nil {
		files = new([]table.File)
		s.partitions[f.Partition.Key] = files
	}
	*files = append(*files, *f)
	if f.Pinned != "" {
		s.pinned[f.Pinned]++
	}
	return s.size.add(f)
}

// tableSize is the size of a whole table, or zero if it was not measured.
type tableSize struct{ files, bytes int64 }

func (s *tableSize) add(f *table.File) error {
	s.files++
	s.bytes += f.Size
	return nil
}

func measure(ctx context.Context, snapshot table.Snapshot) (size tableSize, err error) {
	err = snapshot.Files(ctx, table.Scan{Summary: true}, size.add)
	return size, err
}
