package compact

import (
	"context"
	"maps"
	"slices"

	"github.com/desilt/desilt/internal/engine/rewrite"
	"github.com/desilt/desilt/internal/parquet/hints"
)

// planWithCodes plans a pass, and widens a folder's categorical codes if they would keep files apart.
//
// A copy appears whole, so one pass widens and merges. A swap can stop after any partition, so there a first pass
// only widens, and the next fills the codes once it has seen that no narrow file is left.
func (u *untilDone) planWithCodes(ctx context.Context, s *session, v *Inventory, pass int) *Plan {
	if pass > 0 && u.last.onlyWidens() && !v.filtered {
		s.redoKeptApart(v)
	}
	p := v.Plan()
	if u.widening.Complete {
		p.widening = u.widening
		return p
	}
	wholeFolder := len(p.Layout.Fields) == 0 && !v.filtered && p.NonParquet == ""
	if !wholeFolder || len(p.Tasks) == 0 || p.WholeTable {
		return p
	}
	engine := rewrite.New(rewrite.Options{Store: s.table.Store(), Memory: u.options.Memory})
	// Narrow codes are always safe, and the tasks report any file that cannot be read.
	columns, err := crowdedColumns(ctx, engine, p)
	if err != nil || len(columns) == 0 {
		return p
	}
	everyFile := rewrite.Job{Layout: &p.Layout, Order: p.Order, Inputs: slices.Concat(v.Partitions...)}
	narrow, err := engine.NarrowInputs(ctx, everyFile, columns)
	if err != nil || len(narrow) > 0 && pass > 0 {
		return p
	}
	u.widening = hints.Widening{Columns: columns, Complete: s.toCopy || len(narrow) == 0}
	maps.Copy(narrow, v.Policy.Redo)
	v.Policy.Redo = narrow
	p = v.Plan()
	p.widening = u.widening
	return p
}

// redoKeptApart demands the outputs that narrow codes may have kept apart. Sorted ones would otherwise count as done.
func (s *session) redoKeptApart(v *Inventory) {
	for _, files := range v.Partitions {
		for i := range files {
			_, ours := s.outputs[v.header.outputName(files[i].Path)]
			if ours && s.unmergeable[files[i].Partition.Key] {
				v.Policy.Redo[files[i].Path] = true
			}
		}
	}
	clear(s.unmergeable)
}

// crowdedColumns returns the columns whose codes would keep the inputs of some task apart.
// Most folders have no categoricals, and cost one footer.
func crowdedColumns(ctx context.Context, engine *rewrite.Engine, p *Plan) (map[string]bool, error) {
	job := rewrite.Job{Layout: &p.Layout, Order: p.Order, Inputs: p.Tasks[0].Inputs}
	limited, err := engine.HasLimitedCodes(ctx, job)
	if err != nil || !limited {
		return nil, err
	}
	columns := map[string]bool{}
	for i := range p.Tasks {
		job.Inputs = p.Tasks[i].Inputs
		if err := engine.AddCrowded(ctx, job, columns); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// onlyWidens reports whether the plan widens codes that it may not fill yet.
func (p *Plan) onlyWidens() bool { return len(p.widening.Columns) > 0 && !p.widening.Complete }
