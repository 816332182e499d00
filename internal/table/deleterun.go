package table

// DeleteRun is delete files of one scope, oldest first: the equality deletes that have the same key columns, or the
// position deletes that do not say which data files they name. A data file has all those from some place on.
// So it names them with one Delete, and thousands of data files share one list.
type DeleteRun struct {
	Files []*Delete
}

// From returns the Delete that stands for the files from first on, of which there must be one.
func (r *DeleteRun) From(first int) *Delete {
	return &Delete{Kind: r.Files[first].Kind, Keys: r.Files[first].Keys, Run: r, First: first}
}

// DeleteCount returns how many vectors and delete files apply to the file.
func (f *File) DeleteCount() int {
	count := len(f.Deletes)
	for _, d := range f.Deletes {
		if d != nil && d.Run != nil {
			count += len(d.Run.Files) - d.First - 1
		}
	}
	return count
}

// DeleteWalk goes through the deletes of many data files, and through each file of a run only once.
type DeleteWalk struct {
	// reached has the first place so far in each run.
	reached map[*DeleteRun]int
}

// Unseen returns d itself or, if it stands for files of a run, those that no earlier call has returned.
func (w *DeleteWalk) Unseen(d *Delete) []*Delete {
	if d.Run == nil {
		return []*Delete{d}
	}
	end, seen := w.reached[d.Run]
	if !seen {
		end = len(d.Run.Files)
	}
	if d.First >= end {
		return nil
	}
	if w.reached == nil {
		w.reached = map[*DeleteRun]int{}
	}
	w.reached[d.Run] = d.First
	return d.Run.Files[d.First:end]
}
