package iceberg

import (
	"maps"
	"strconv"

	"github.com/desilt/desilt/internal/table/iceberg/manifest"
	"github.com/desilt/desilt/internal/table/iceberg/metadata"
)

const (
	engineName = "desilt"
	writerKey  = "desilt.writer"
	orderKey   = "desilt.order"
	whereKey   = "desilt.where"
)

// totals are the figures that a summary also gives for the whole table.
var totals = []string{"data-files", "records", "files-size", "delete-files", "position-deletes", "equality-deletes"}

// tally counts what a snapshot adds and removes.
type tally struct {
	counts     map[string]int64
	partitions map[string]bool
}

func newTally() *tally { return &tally{counts: map[string]int64{}, partitions: map[string]bool{}} }

func (t *tally) add(e *manifest.Entry) { t.count(e, "added", "added") }

func (t *tally) remove(e *manifest.Entry) { t.count(e, "deleted", "removed") }

// count takes two verbs, since a summary has "deleted" data files but "removed" delete files and bytes.
func (t *tally) count(e *manifest.Entry, dataVerb, verb string) {
	t.partitions[e.Partition.Key] = true
	files := dataVerb + "-data-files"
	rows := dataVerb + "-records"
	size := e.Size
	switch {
	case isVector(e):
		files = verb + "-dvs"
		rows = verb + "-position-deletes"
		size = e.VectorSize
	case e.Content == manifest.PositionDeletes:
		files = verb + "-position-delete-files"
		rows = verb + "-position-deletes"
	case e.Content == manifest.EqualityDeletes:
		files = verb + "-equality-delete-files"
		rows = verb + "-equality-deletes"
	}
	if e.Content != manifest.Data {
		t.counts[verb+"-delete-files"]++
	}
	t.counts[files]++
	t.counts[rows] += e.Rows
	t.counts[verb+"-files-size"] += size
}

// summary carries forward the totals that the parent has. Empty details are left out.
func (t *tally) summary(parent *metadata.Snapshot, operation string, details map[string]string) map[string]string {
	summary := map[string]string{
		"operation":               operation,
		"engine-name":             engineName,
		"changed-partition-count": strconv.Itoa(len(t.partitions)),
	}
	maps.Copy(summary, details)
	maps.DeleteFunc(summary, func(_, value string) bool { return value == "" })
	for key, number := range t.counts {
		summary[key] = strconv.FormatInt(number, 10)
	}
	for _, figure := range totals {
		total := t.counts["added-"+figure] - t.counts["deleted-"+figure] - t.counts["removed-"+figure]
		if parent != nil {
			total += count(parent, "total-"+figure)
		}
		if total >= 0 && (parent == nil || parent.Summary["total-"+figure] != "") {
			summary["total-"+figure] = strconv.FormatInt(total, 10)
		}
	}
	return summary
}
