package sorting

import "context"

// reduceRuns merges neighbouring runs until one merge has room for a block of each.
func (s *Sorter) reduceRuns(ctx context.Context) error {
	for groups := s.mergeGroups(); len(groups) > 1; groups = s.mergeGroups() {
		earlier := s.file
		file, err := newSpillFile(s.options.TempDir)
		if err != nil {
			return err
		}
		s.file = file
		s.runs = nil
		for i := 0; i < len(groups) && err == nil; i++ {
			s.runs = append(s.runs, &run{file: file})
			err = s.mergeInto(ctx, s.runs[i], groups[i])
		}
		if earlier != nil {
			earlier.close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// mergeGroups splits the runs into the fewest merges that fit in memory.
// Each takes at least two, so each pass leaves fewer runs.
func (s *Sorter) mergeGroups() (groups [][]*run) {
	start := 0
	weight := 0
	room := s.memoryPlan().mergeBytes
	for i, r := range s.runs {
		weight += r.maxBlockWeight
		if weight > room && i-start >= 2 {
			groups = append(groups, s.runs[start:i])
			start = i
			weight = r.maxBlockWeight
		}
	}
	return append(groups, s.runs[start:])
}

func (s *Sorter) mergeInto(ctx context.Context, longer *run, runs []*run) error {
	m := s.startMerge(ctx, runs)
	defer m.Close()
	for {
		b, err := m.Next()
		if b == nil {
			return err
		}
		m.PrepareMore()
		b.narrow()
		if err := longer.add(b, s.memoryPlan(), s.options.Workers); err != nil {
			return err
		}
	}
}
