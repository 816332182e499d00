package sparkmodel

import (
	"cmp"
	"slices"
)

// Scan is how Spark reads a set of Parquet or ORC files.
type Scan struct {
	Tasks int64
	// Pieces counts files, and each part of a file that is cut.
	Pieces int64
}

// Scan plans the reading of files, whose sizes must be in ascending order.
func (s *Settings) Scan(sizes []int64) Scan {
	firstWithData, _ := slices.BinarySearch(sizes, 1)
	sizes = sizes[firstWithData:]
	var bytes int64
	for _, size := range sizes {
		bytes += size
	}
	perCore := (bytes + s.OpenCost*int64(len(sizes))) / cmp.Or(s.MinReadTasks, s.LeafParallelism, s.DefaultParallelism)
	cut := cutFiles(sizes, max(1, min(s.MaxPartitionBytes, max(s.OpenCost, perCore))))
	scan := Scan{Tasks: cut.pack(cut.limit, s.OpenCost), Pieces: cut.full + int64(len(cut.whole)+len(cut.tails))}
	if s.MaxReadTasks > 0 && scan.Tasks > s.MaxReadTasks {
		scan.Tasks = cut.pack(CeilDiv(bytes+s.OpenCost*scan.Pieces, s.MaxReadTasks), s.OpenCost)
	}
	return scan
}

// pieces are files cut at a limit: a number of full pieces, and two ascending lists of shorter ones.
type pieces struct {
	limit, full  int64
	whole, tails []int64
}

func cutFiles(sizes []int64, limit int64) pieces {
	firstLarge, _ := slices.BinarySearch(sizes, limit)
	p := pieces{limit: limit, whole: sizes[:firstLarge]}
	for _, size := range sizes[firstLarge:] {
		p.full += size / limit
		if size%limit > 0 {
			p.tails = append(p.tails, size%limit)
		}
	}
	slices.Sort(p.tails)
	return p
}

// pack fills one task after another, largest pieces first.
func (p pieces) pack(capacity, openCost int64) (tasks int64) {
	var load int64
	if p.full > 0 {
		perTask := 1 + max(0, capacity-p.limit)/(p.limit+openCost)
		tasks = CeilDiv(p.full, perTask)
		load = (p.full - (tasks-1)*perTask) * (p.limit + openCost)
	}
	i := len(p.whole) - 1
	j := len(p.tails) - 1
	for i >= 0 || j >= 0 {
		var piece int64
		if j < 0 || i >= 0 && p.whole[i] >= p.tails[j] {
			piece = p.whole[i]
			i--
		} else {
			piece = p.tails[j]
			j--
		}
		if tasks == 0 || load+piece > capacity {
			tasks++
			load = 0
		}
		load += piece + openCost
	}
	return tasks
}
