package savings

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/undo"
)

// timelinePoints is about how many moments a timeline has, besides those around compactions.
const timelinePoints = 200

// compaction is one commit in which Desilt replaced files.
type compaction struct {
	*table.Commit
	undone bool
	// overwrites came between this commit and the next compaction.
	overwrites []overwrite
}

// overwrite is a commit that replaced the rows of the partitions that it wrote, or of the whole table.
type overwrite struct {
	*table.Commit
	// laterGrowth is how many files the table has gained since.
	laterGrowth int64
}

// forget drops the partitions that the overwrite replaced from a set. The table has so many files today.
func (o overwrite) forget(partitions map[string]bool, filesToday int64) {
	if filesToday-o.laterGrowth <= int64(len(o.Added)) { // It left no older file.
		clear(partitions)
	}
	for i := range o.Added {
		delete(partitions, o.Added[i].Partition.Key)
	}
}

// growth is how many more files the table had after a commit than before it.
func growth(c *table.Commit) int64 { return int64(len(c.Added)) - c.FilesRemoved }

func isOwnCompaction(c *table.Commit) bool {
	return c.Kind == table.Compacted && strings.HasPrefix(strings.ToLower(c.Engine), "desilt")
}

// ownCompactions picks Desilt's compactions from a history. Both are newest first.
func ownCompactions(history []table.Commit) []compaction {
	var compactions []compaction
	undone := map[string]bool{}
	var overwrites []overwrite
	var laterGrowth int64
	for i := range history {
		commit := &history[i]
		switch {
		case isOwnCompaction(commit):
			compactions = append(compactions, compaction{commit, undone[commit.Version], overwrites})
			overwrites = nil
		case commit.Kind == table.Overwritten:
			overwrites = append(overwrites, overwrite{commit, laterGrowth})
		case !undone[commit.Version]:
			for _, version := range undo.TakenBack(commit.Parameters) {
				undone[version] = true
			}
		}
		laterGrowth += growth(commit)
	}
	return compactions
}

func workOf(compactions []compaction) Work {
	var work Work
	counted := map[string]bool{}
	for _, c := range compactions {
		work.BytesRewritten += c.BytesRemoved
		if !c.undone {
			work.FilesRemoved += c.FilesRemoved
			work.FilesAdded += int64(len(c.Added))
		}
		// A run's newest commit comes first, and has its whole time. A commit that names no run is one by itself.
		id, elapsed, timed := undo.RunOf(c.Parameters)
		id = cmp.Or(id, c.Version)
		if counted[id] {
			continue
		}
		counted[id] = true
		work.Runs++
		work.Seconds += elapsed.Seconds()
		if !timed {
			work.RunsUntimed++
		}
		if c.undone {
			work.RunsUndone++
		}
	}
	return work
}

// lastingEffect returns how many more files and bytes the table would have without the compactions.
// An output counts while it is live. One that is gone counts if a later compaction of its partition,
// which is taken to have merged it, counts too.
func lastingEffect(compactions []compaction, live liveFiles) (int64, int64) {
	var files, bytes float64
	mergedLater := map[string]bool{}
	for _, c := range compactions {
		for _, o := range c.overwrites {
			o.forget(mergedLater, live.count())
		}
		if c.undone {
			continue
		}
		var written, lasting int64
		var partitions []string
		for _, output := range c.Added {
			written += output.Size
			_, isLive := live.written[output.Path]
			if isLive || mergedLater[output.Partition.Key] {
				lasting += output.Size
				partitions = append(partitions, output.Partition.Key)
			}
		}
		for _, key := range partitions {
			mergedLater[key] = true
		}
		share := float64(lasting) / float64(max(1, written))
		files += share * float64(c.FilesRemoved-int64(len(c.Added)))
		bytes += share * float64(c.BytesRemoved-written)
	}
	return int64(math.Round(files)), int64(math.Round(bytes))
}

// Point is the number of files just after a commit.
type Point struct {
	Time       time.Time `json:"time"`
	Files      int64     `json:"files"`
	Compaction bool      `json:"compaction,omitempty"`
}

// timeline counts back from today's files, and returns the oldest point first.
func timeline(history []table.Commit, files int64) []Point {
	var points []Point
	stride := len(history)/timelinePoints + 1
	for i := range history {
		commit := &history[i]
		compacts := isOwnCompaction(commit)
		isPeak := i > 0 && isOwnCompaction(&history[i-1])
		if compacts || isPeak || i%stride == 0 || i == len(history)-1 {
			points = append(points, Point{Time: commit.Time.UTC(), Files: max(0, files), Compaction: compacts})
		}
		files -= growth(commit)
		if compacts && i == len(history)-1 {
			points = append(points, Point{Time: commit.Time.UTC(), Files: files})
		}
	}
	slices.Reverse(points)
	return points
}
