package delta

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/undo"
)

// Replace implements table.Table. A rewrite that an earlier call committed is
// recognised by its new files, and is neither lost nor applied again.
func (t *Table) Replace(ctx context.Context, base string, replacement table.Replacement) (table.Outcome, error) {
	rewrites := replacement.Rewrites
	claims, err := t.newClaims(ctx, base, rewrites)
	if err != nil {
		return table.Outcome{}, err
	}
	carrier := newCarrier(claims, rewrites)
	claims.carrier = carrier
	var recheck table.Recheck
	version, err := t.commit(ctx, t.refresh, func(s *snapshot) (*draft, error) {
		if err := claims.advance(ctx, s); err != nil {
			return nil, err
		}
		err := recheck.Do(table.CountOutputs(rewrites), func() error { return claims.failBroken(ctx, rewrites) })
		if err != nil {
			return nil, err
		}
		vectors, err := carrier.carry(ctx)
		if err != nil {
			return nil, err
		}
		open := replacement
		open.Rewrites = nil
		for unit, rewrite := range rewrites {
			if claims.open(unit) && len(rewrite.Removed)+len(rewrite.Added) > 0 {
				open.Rewrites = append(open.Rewrites, carrier.current(unit))
			}
		}
		if len(open.Rewrites) == 0 {
			return nil, nil
		}
		if err := s.Permit(ctx, table.Compact); err != nil {
			return nil, err
		}
		d, err := s.draftReplacement(open, vectors)
		if err != nil {
			return nil, err
		}
		return d, replacement.CheckTime()
	})
	carrier.finish(ctx, version >= 0, err)
	outcome := claims.outcome(version)
	if version >= 0 {
		outcome.RowsCarried = carrier.rows
	}
	return outcome, claims.explain(err)
}

// failBroken gives up the open rewrites whose new files are no longer whole.
func (c *claims) failBroken(ctx context.Context, rewrites []table.Rewrite) error {
	open := make([]table.Rewrite, len(rewrites))
	for unit := range rewrites {
		if c.open(unit) {
			open[unit] = rewrites[unit]
		}
	}
	broken, err := table.BrokenOutputs(ctx, c.table.store, open)
	for unit, cause := range broken {
		c.lost[unit] = cause.Error()
		c.failed[unit] = cause
	}
	return err
}

func (t *Table) eachInput(rewrites []table.Rewrite, visit func(unit int, a *fileAction) error) error {
	handles := handleParser{table: t}
	var a fileAction // One for all files, since it escapes to the heap.
	var err error
	for unit, rewrite := range rewrites {
		for i := range rewrite.Removed {
			a, err = handles.action(&rewrite.Removed[i])
			if err != nil {
				return err
			}
			if err := visit(unit, &a); err != nil {
				return err
			}
		}
	}
	return nil
}

// draftReplacement gives new files the vectors that are listed under their paths.
func (s *snapshot) draftReplacement(replacement table.Replacement, vectors map[string]*vector) (*draft, error) {
	d := &draft{info: s.optimizeInfo(replacement)}
	if len(vectors) > 0 {
		d.info.Metrics["numDeletionVectorsAdded"] = strconv.Itoa(len(vectors))
	}
	stats := s.newStatsWriter(replacement.Order)
	marks := s.marksFor(replacement.Order)
	for i, rewrite := range replacement.Rewrites {
		values, err := s.partitionValuesOf(replacement.Rewrites[i : i+1])
		if err != nil {
			return nil, err
		}
		for k := range rewrite.Added {
			file := &rewrite.Added[k]
			add := s.table.newAdd(file, values, stats)
			rare := marks
			rare.vector = vectors[file.Path]
			if rare.vector != nil {
				add.stats = stats.spell(file, true)
			}
			add.setExtras(rare)
			d.adds = append(d.adds, add)
		}
	}
	d.removes = func(visit func(*fileAction) error) error {
		return s.table.eachInput(replacement.Rewrites, func(_ int, a *fileAction) error { return visit(a) })
	}
	return d, nil
}

func (t *Table) newAdd(file *table.NewFile, partition string, stats statsWriter) fileAction {
	return fileAction{
		path:      uriOf(t.nameOfPath(file.Path)),
		partition: partition,
		size:      file.Size,
		rows:      file.Rows,
		time:      t.options.Now().UnixMilli(),
		stats:     stats.spell(file, false),
	}
}

// partitionValuesOf returns the inputs' own spelling of their partition, after checking that they share one.
func (s *snapshot) partitionValuesOf(rewrites []table.Rewrite) (string, error) {
	var values string
	var first *table.Partition
	builder := s.newFileBuilder(table.Scan{})
	err := s.table.eachInput(rewrites, func(_ int, a *fileAction) error {
		builder.locate(a)
		if first == nil {
			first = builder.last.Partition
			values = a.partition
		}
		if builder.last.Partition != first {
			return fmt.Errorf("the plan for %s merges the partitions %s and %s; plan again",
				s.table.location, first.Key, builder.last.Key)
		}
		// A timestamp with its zone means the same to every reader.
		if s.partitions.zoned && strings.Count(a.partition, `Z"`) > strings.Count(values, `Z"`) {
			values = a.partition
		}
		return nil
	})
	if err == nil && first == nil {
		err = fmt.Errorf("the plan for %s adds files without removing any; plan again", s.table.location)
	}
	return values, err
}

func (s *snapshot) optimizeInfo(replacement table.Replacement) commitInfo {
	parameters := map[string]string{"predicate": "[]", "zOrderBy": "[]", "clusterBy": "[]", "auto": "false"}
	if replacement.Where != "" {
		parameters["predicate"] = string(marshal([]string{replacement.Where}))
	}
	switch order := replacement.Order; {
	case s.isClustering(order):
		parameters["clusterBy"] = columnList(order)
	case order.Curve == table.ZOrder:
		parameters["zOrderBy"] = columnList(order)
	case order.Curve != "":
		parameters["sortBy"] = order.String()
	}
	var addedFiles, addedBytes, removedFiles, removedBytes, vectors int64
	for _, rewrite := range replacement.Rewrites {
		for i := range rewrite.Added {
			addedFiles++
			addedBytes += rewrite.Added[i].Size
		}
		for i := range rewrite.Removed {
			removedFiles++
			removedBytes += rewrite.Removed[i].Size
			vectors += int64(len(rewrite.Removed[i].Deletes))
		}
	}
	return commitInfo{
		Operation:      "OPTIMIZE",
		Parameters:     undo.MarkRun(parameters, replacement.Run),
		IsolationLevel: "SnapshotIsolation",
		Metrics: metrics(map[string]int64{
			"numAddedFiles": addedFiles, "numAddedBytes": addedBytes,
			"numRemovedFiles": removedFiles, "numRemovedBytes": removedBytes, "numDeletionVectorsRemoved": vectors,
		}),
	}
}

func metrics(counts map[string]int64) map[string]string {
	spelled := make(map[string]string, len(counts))
	for name, count := range counts {
		spelled[name] = strconv.FormatInt(count, 10)
	}
	return spelled
}
