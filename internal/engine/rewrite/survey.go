package rewrite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/desilt/desilt/internal/table"
)

// maxGroupsTried keeps grouping linear, however many inputs fit no other.
const maxGroupsTried = 16

// grouping sorts inputs into groups, one at a time.
type grouping struct {
	wholeTable bool
	groups     []*mergeGroup
	byKey      map[groupKey][]*mergeGroup
	// byKind has the group that last took a file of each kind.
	byKind map[fileKind]*mergeGroup
	notes  []string
	// columnless are the inputs without columns, which any group can take.
	columnless []table.File
}

// survey sorts a job's inputs into groups, and explains what it leaves alone or keeps apart.
func (e *Engine) survey(ctx context.Context, job *Job) (groups []*mergeGroup, notes []string, err error) {
	groups, notes, err = e.sortIntoGroups(ctx, job, job.WholeTable)
	// Categorical codes may widen only if no other file remains, and each note stands for one that does.
	hasCategories := slices.ContainsFunc(groups, func(g *mergeGroup) bool { return g.categories != nil })
	if err == nil && job.WholeTable && len(notes) > 0 && hasCategories {
		return e.sortIntoGroups(ctx, job, false)
	}
	return groups, notes, err
}

func (e *Engine) sortIntoGroups(ctx context.Context, job *Job, wholeTable bool) ([]*mergeGroup, []string, error) {
	n := &inspector{job: job, projection: e.projection(job.Layout)}
	var findings sync.Map
	l := e.startLoader(ctx, job.Inputs, opening{prepare: func(ctx context.Context, in *input) error {
		alone, err := n.examine(ctx, in)
		if reason, found := errors.AsType[leftAlone](err); found {
			findings.Store(in, reason)
			return nil
		}
		findings.Store(in, alone)
		return err
	}})
	defer l.stop()
	s := &grouping{wholeTable: wholeTable, byKey: map[groupKey][]*mergeGroup{}, byKind: map[fileKind]*mergeGroup{}}
	for {
		in, err := l.next(ctx)
		if in == nil {
			s.placeColumnless()
			return s.groups, s.notes, err
		}
		in.data.Close()
		switch finding, _ := findings.LoadAndDelete(in); finding := finding.(type) {
		case leftAlone:
			if errors.Is(finding.error, errNoColumns) {
				s.columnless = append(s.columnless, *in.File)
			} else {
				s.leaveAlone(in.Path, finding)
			}
		case *mergeGroup:
			s.add(finding)
		}
	}
}

func (s *grouping) leaveAlone(path string, reason error) {
	s.notes = append(s.notes, fmt.Sprintf("%s is left as it is: %v", path, reason))
}

// placeColumnless gives the inputs without columns to the first group. They cannot make an output by themselves.
func (s *grouping) placeColumnless() {
	if len(s.groups) > 0 {
		s.groups[0].inputs = append(s.groups[0].inputs, s.columnless...)
		return
	}
	for i := range s.columnless {
		s.leaveAlone(s.columnless[i].Path, errNoColumns)
	}
}

// add puts a group of one input into the first candidate that takes it, or else keeps it as a new group.
func (s *grouping) add(alone *mergeGroup) {
	var note string
	for _, g := range s.candidates(alone) {
		reason := g.join(alone, s.wholeTable)
		if reason == nil {
			s.byKind[alone.kind] = g
			return
		}
		if note == "" {
			path := alone.inputs[0].Path
			other := g.inputs[0].Path
			note = fmt.Sprintf("%s and files like it are kept apart from %s: %v", path, other, reason)
		}
	}
	if note != "" {
		s.notes = append(s.notes, note)
	}
	s.groups = append(s.groups, alone)
	s.byKey[alone.key] = append(s.byKey[alone.key], alone)
	s.byKind[alone.kind] = alone
}

func (s *grouping) candidates(alone *mergeGroup) []*mergeGroup {
	related := s.byKey[alone.key]
	if len(related) == 0 {
		// No group will take it, but the first can say why.
		return s.groups[:min(1, len(s.groups))]
	}
	related = related[max(0, len(related)-maxGroupsTried):]
	if last := s.byKind[alone.kind]; last != nil {
		return slices.Concat([]*mergeGroup{last}, related)
	}
	return related
}
