package folder

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/base/parallel"
	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/table"
)

// A catalog may put a partition anywhere, even in another table's folder. So an outlying partition, one outside
// the root, is a folder of its own: it has its own journal, and must pass the gate without the catalog's word.

const (
	// outlyingAtOnce bounds the folders that are worked on together, each of which sends many requests.
	outlyingAtOnce = 8
	outlyingPrefix = "its partition lies outside the table's folder, and "
)

// openOutlying sorts the partitions that a listing of the root, or of another partition, misses.
func (t *Table) openOutlying() {
	registered := t.options.Registered
	if !registered.listsPartitions() {
		return
	}
	options := Options{InPlace: t.options.InPlace, NoUndo: t.options.NoUndo, Patience: t.options.Patience}
	root := store.Join(store.Canonical(t.root))
	t.outlying = map[string]*Table{}
	for _, dir := range slices.Sorted(maps.Keys(registered.Partitions)) {
		above := registered.folderOf(dir)
		switch {
		case strings.HasPrefix(store.Join(dir), root):
		case t.liesIn(dir):
			t.enclosing = append(t.enclosing, dir)
		case above == "" || t.liesIn(above):
			t.outlying[dir] = Open(t.store, dir, options)
		}
	}
}

// liesIn reports whether dir is above the root.
func (t *Table) liesIn(dir string) bool {
	_, inside := below(dir, store.Canonical(t.root))
	return inside
}

func (t *Table) outlyingFolders() []*Table {
	var folders []*Table
	for _, dir := range slices.Sorted(maps.Keys(t.outlying)) {
		folders = append(folders, t.outlying[dir])
	}
	return folders
}

// eachOutlying gathers what a step returns for each outlying partition.
func (t *Table) eachOutlying(
	ctx context.Context, step func(*Table, context.Context) ([]string, error),
) ([]string, error) {
	run := func(ctx context.Context, folder *Table) ([]string, error) { return step(folder, ctx) }
	results, err := parallel.Map(ctx, t.outlyingFolders(), outlyingAtOnce, run)
	return slices.Concat(results...), err
}

// addOutlying lists the partitions outside the root.
func (s *snapshot) addOutlying(ctx context.Context) error {
	t := s.table
	list := func(ctx context.Context, folder *Table) (*snapshot, error) { return folder.list(ctx) }
	listings, err := parallel.Map(ctx, t.outlyingFolders(), t.store.Concurrency(), list)
	if err != nil {
		return err
	}
	for _, dir := range t.enclosing {
		listing, err := Open(t.store, dir, Options{}).listTop(ctx)
		if err != nil {
			return err
		}
		listings = append(listings, listing)
	}
	for _, listing := range listings {
		if listing.damaged != nil {
			s.damaged = listing.damaged
		}
		for _, file := range listing.files {
			file.outlying = listing
			s.files = append(s.files, file)
		}
	}
	return nil
}

// listTop leaves out the subfolders.
func (t *Table) listTop(ctx context.Context) (*snapshot, error) {
	entries, err := store.ListAll(ctx, t.store, t.root, store.ListOptions{})
	if err != nil {
		return nil, err
	}
	s := &snapshot{table: t}
	files := slices.DeleteFunc(entries, func(entry store.Entry) bool { return entry.Dir })
	return s, s.classify(ctx, files, nil)
}

// permitOutlying is the gate of an outlying partition.
func (s *snapshot) permitOutlying(ctx context.Context) error {
	if file := s.hazards[hiveNames]; file != "" {
		return failure.Refusef("%s is named like a bucket, which it may be for another table", file)
	}
	return s.Permit(ctx, table.Compact)
}

// outlyingRefusals asks the gates of the wanted partitions. That takes many requests, so it is done only for a
// swap, and not for a lone file. Replace asks again in any case.
func (s *snapshot) outlyingRefusals(
	ctx context.Context, keep func(*table.Partition) bool,
) (map[*snapshot]error, error) {
	refusals := map[*snapshot]error{}
	var listings []*snapshot
	for _, file := range s.files {
		listing := file.outlying
		if listing != nil && listing.table.options.InPlace && len(listing.files) > 1 && keep(file.partition) {
			listings = append(listings, listing)
		}
	}
	listings = slices.Compact(listings)
	ask := func(ctx context.Context, listing *snapshot) (refusal, failed error) {
		err := listing.permitOutlying(ctx)
		if errors.Is(err, failure.ErrRefused) {
			return err, nil
		}
		return nil, err
	}
	answers, err := parallel.Map(ctx, listings, outlyingAtOnce, ask)
	if err != nil {
		return nil, err
	}
	for i, listing := range listings {
		refusals[listing] = answers[i]
	}
	return refusals, nil
}

// outlyingPin says why a file outside the root stays as it is, or "".
func (t *Table) outlyingPin(file dataFile, refusal error) string {
	dir, _ := store.Split(file.Path)
	_, registered := t.options.Registered.Partitions[dir]
	switch {
	case refusal != nil:
		return outlyingPrefix + refusal.Error()
	case t.liesIn(dir):
		return fmt.Sprintf("%s%s holds that folder", outlyingPrefix, dir)
	case !registered:
		return fmt.Sprintf("%sthe subfolder %s may be another table's", outlyingPrefix, dir)
	}
	return ""
}

// share is the part of a replacement that one journal takes.
type share struct {
	folder *Table
	table.Replacement
	// positions gives each rewrite's place in the whole.
	positions []int
}

// divide hands each rewrite to the folder that holds its inputs.
func (t *Table) divide(whole table.Replacement) []*share {
	var shares []*share
	byFolder := map[*Table]*share{}
	for i, rewrite := range whole.Rewrites {
		folder := t.folderOf(rewrite)
		if folder != t {
			relative, _ := below(folder.root, rewrite.Removed[0].Path)
			rewrite.Partition = path.Dir(relative)
		}
		part := byFolder[folder]
		if part == nil {
			part = &share{folder: folder, Replacement: whole}
			part.Rewrites = nil
			byFolder[folder] = part
			shares = append(shares, part)
		}
		part.Rewrites = append(part.Rewrites, rewrite)
		part.positions = append(part.positions, i)
	}
	return shares
}

func (t *Table) folderOf(rewrite table.Rewrite) *Table {
	if len(rewrite.Removed) == 0 {
		return t
	}
	for _, dir := range ancestors(rewrite.Removed[0].Path) {
		if folder := t.outlying[dir]; folder != nil {
			return folder
		}
	}
	return t
}

// replaceInEach swaps in each folder by itself, so that one's failure costs only its own rewrites.
func (t *Table) replaceInEach(ctx context.Context, base string, whole table.Replacement) (table.Outcome, error) {
	shares := t.divide(whole)
	outcomes := make([]table.Outcome, len(shares))
	problems := make([]error, len(shares))
	replace := func(_ context.Context, i int) error {
		outcomes[i], problems[i] = t.replaceShare(ctx, base, shares[i])
		return nil
	}
	// Even after an interrupt, every share must get an outcome.
	if err := parallel.ForEach(context.WithoutCancel(ctx), len(shares), outlyingAtOnce, replace); err != nil {
		return table.Outcome{}, t.unfinished(err)
	}
	total := table.Outcome{Lost: map[int]string{}, Failed: map[int]error{}}
	for i, part := range shares {
		if errors.Is(problems[i], table.ErrOutcomeUnknown) {
			return table.Outcome{}, problems[i]
		}
		part.addTo(&total, outcomes[i], problems[i])
	}
	return total, nil
}

func (t *Table) replaceShare(ctx context.Context, base string, part *share) (table.Outcome, error) {
	if part.folder != t {
		listed, err := part.folder.Snapshot(ctx)
		if err != nil {
			return table.Outcome{}, err
		}
		if err := listed.(*snapshot).permitOutlying(ctx); err != nil {
			return table.Outcome{}, err
		}
	}
	return part.folder.replace(ctx, base, part.Replacement)
}

func (p *share) addTo(total *table.Outcome, outcome table.Outcome, problem error) {
	if outcome.Version != "" {
		total.Version = outcome.Version
	}
	for i, position := range p.positions {
		reason, lost := outcome.Lost[i]
		switch {
		case problem != nil:
			total.Fail(position, problem)
		case outcome.Failed[i] != nil:
			total.Fail(position, outcome.Failed[i])
		case lost:
			total.Lost[position] = reason
		}
	}
}
