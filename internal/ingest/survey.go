package ingest

import (
	"context"
	"sync"

	"github.com/desilt/desilt/internal/ingest/record"
	"github.com/desilt/desilt/internal/ingest/shred"
)

// surveyMerger joins the surveys of groups of files in order, so that columns stay in their order of appearance.
type surveyMerger struct {
	mutex sync.Mutex
	all   *shred.Survey
	// early holds the surveys that were finished before that of the group next.
	early map[int]*shred.Survey
	next  int
}

func (m *surveyMerger) add(group int, survey *shred.Survey) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.early[group] = survey
	for m.early[m.next] != nil {
		m.all.Merge(m.early[m.next])
		delete(m.early, m.next)
		m.next++
	}
}

// survey reads so many records of each file, or with a limit of 0 all of them.
func (r *run) survey(ctx context.Context, files []*file, limit int) (*shred.Survey, error) {
	merger := &surveyMerger{all: r.newSurvey(), early: map[int]*shred.Survey{}}
	var shared *helpers[surveyor]
	if limit == 0 {
		shared = new(helpers[surveyor])
		shared.configure(r.Memory, 0, func() record.Helper { return &surveyHelper{run: r, helpers: shared} })
	}
	err := runWorkers(ctx, files, r.workersFor(files, 0), func() (visitor, func() error) {
		o := r.newOpener()
		current := -1
		var survey *shred.Survey
		finishGroup := func() error {
			if survey != nil {
				merger.add(current, survey)
			}
			return nil
		}
		return func(group int, f *file) error {
			if group != current {
				_ = finishGroup() // It cannot fail.
				current = group
				survey = r.newSurvey()
			}
			if f.waiting || f.touched {
				return nil
			}
			return o.survey(ctx, *f, survey, limit, shared)
		}, finishGroup
	})
	return merger.all, err
}

func (r *run) newSurvey() *shred.Survey {
	survey := new(shred.Survey)
	survey.Parser.Options = r.Values
	return survey
}

// survey takes a copy of the file, since reading notes in it what was taken.
func (o *opener) survey(
	ctx context.Context, f file, survey *shred.Survey, limit int, shared *helpers[surveyor],
) error {
	labels := f.labels()
	count := 0
	visit := func(tokens []record.Token, fault *record.Fault) error {
		if fault == nil {
			survey.Add(tokens, labels)
		}
		// Every row of a Parquet file has the same types.
		count++
		if count == limit || o.reader == &o.parquet {
			return errEnough
		}
		return ctx.Err()
	}
	return unlessContent(shared.read(ctx, o, &f, surveyor{survey}, visit))
}
