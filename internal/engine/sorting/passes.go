package sorting

import "context"

// shorten merges neighbouring runs until one merge has room for a block of each.
func (s *Sorter) shorten(ctx context.Context) error {
	for groups := s.groups(); len(groups) > 1; groups = s.groups() {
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

// groups splits the runs into as few merges as have room. Each takes at least two, so that there are ever fewer.
func (s *Sorter) groups() (groups [][]*run) {
	start := 0
	weight := 0
	room := s.plan().mergeBytes
	for i, r := range s.runs {
		weight += r.heaviest
		if weight > room && i-start >= 2 {
			groups = append(groups, s.runs[start:i])
			start = i
			weight = r.heaviest
		}
	}
	return append(groups, s.runs[start:])
}

func (s *Sorter) mergeInto(ctx context.Context, longer *run, runs []*run) error {
	m := s.startMerge(ctx, runs)
	defer m.Close()
	for {
		b, err := m.Next(ctx)
		if b == nil {
			return err
		}
		if err := longer.add(b, s.plan().blockBytes, s.options.Workers); err != nil {
			return err
		}
	}
}
