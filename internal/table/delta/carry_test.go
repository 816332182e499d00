package delta

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
	"github.com/desilt/desilt/internal/table/deletes"
)

func inlineVector(positions ...uint64) string {
	frame := must(deletes.EncodeVector(roaring64.BitmapOf(positions...)))
	body := frame[4 : len(frame)-4]
	padded := slices.Concat(body, make([]byte, -len(body)&3))
	v := vector{"i", encodeZ85(padded), nil, int64(len(body)), int64(len(positions))}
	return `"deletionVector":` + string(marshal(v))
}

// carrying has files a, b and c of 5 rows, of which b's second is deleted, and their rewrite into two of 7.
type carrying struct {
	*lab
	table       *Table
	fault       *storetest.Fault
	replacement table.Replacement
}

func newCarrying(t *testing.T, properties ...string) *carrying {
	l := newLab(t, featureProtocol("deletionVectors"), plainMeta(properties...),
		addLine("a"), addLine("b", inlineVector(1)), addLine("c"))
	c := &carrying{lab: l, fault: new(storetest.Fault)}
	c.table = Open(c.fault.Wrap(local.New()), l.dir, Options{})
	dropped := table.Source{Rows: 5, DroppedRows: 1, Dropped: must(deletes.EncodeVector(roaring64.BitmapOf(1)))}
	rewrite := table.Rewrite{
		Removed: filesOf(t, c.table, table.Scan{}),
		Added:   []table.NewFile{l.newFile("x"), l.newFile("y")},
		Sources: []table.Source{{Rows: 5}, dropped, {Rows: 5}},
	}
	rewrite.Added[0].Rows = 7
	rewrite.Added[1].Rows = 7
	c.replacement.Rewrites = []table.Rewrite{rewrite}
	return c
}

const vectorsOn = "delta.enableDeletionVectors=true"

func (c *carrying) replace() (table.Outcome, error) {
	return c.table.Replace(c.Context(), "0", c.replacement)
}

func (c *carrying) deleted() string {
	var spelled []string
	for _, file := range filesOf(c, c.open(), table.Scan{}) {
		positions := must(deletes.NewResolver(local.New(), nil).ByPosition(c.Context(), &file, file.Rows))
		spelled = append(spelled, fmt.Sprint(filepath.Base(file.Path), positions.ToArray()))
	}
	return strings.Join(spelled, " ")
}

func (c *carrying) vectorFiles() int { return len(must(filepath.Glob(c.dir + "/deletion_vector_*"))) }

func TestDeletesAreCarriedOntoTheOutputsAcrossALostRace(t *testing.T) {
	c := newCarrying(t, vectorsOn)
	c.commit(addLine("b", inlineVector(1, 2, 3)), removeLine("b", inlineVector(1)))
	raced := false
	c.fault.Before = func(call storetest.Call) {
		if call.Op == "CreateIfAbsent" && !raced {
			raced = true
			c.commit(removeLine("a"))
		}
	}
	outcome := must(c.replace())
	if got := c.deleted(); got != "x[0 1 2 3 4 6] y[0]" || outcome.RowsCarried != 7 || c.vectorFiles() != 1 {
		t.Errorf("got %s, %+v and %d files of vectors", got, outcome, c.vectorFiles())
	}
	text := c.read(3)
	if strings.Count(text, `\"tightBounds\":false`) != 2 || strings.Contains(text, `"dataChange":true`) {
		t.Error(text)
	}
	c.write("b", "ten bytes.")
	c.write("c", "ten bytes.")
	must(c.open().Undo(c.Context(), table.UndoRequest{}))
	if got := c.deleted(); got != "b[1 2 3] c[]" {
		t.Errorf("the undo left %s", got)
	}
}

func TestAChangeThatIsNotOnlyADeleteLosesTheRewrite(t *testing.T) {
	for name, lines := range map[string][]string{
		"a compaction":     {removeLine("a", `"dataChange":false`), addLine("d", `"dataChange":false`)},
		"an overwrite":     {removeLine("a"), removeLine("c")},
		"restored rows":    {removeLine("b", inlineVector(1)), addLine("b", inlineVector(2))},
		"another size":     {removeLine("a"), addLine("a", inlineVector(0), `"size":11`)},
		"new row ids":      {removeLine("a"), addLine("a", inlineVector(0), `"baseRowId":7`)},
		"a second version": {addLine("a", inlineVector(0))},
		"another version":  {removeLine("b", inlineVector(4)), addLine("b", inlineVector(1, 4))},
		"a row too many":   {removeLine("a"), addLine("a", inlineVector(5))},
	} {
		c := newCarrying(t, vectorsOn)
		c.commit(lines...)
		if outcome := must(c.replace()); outcome.Version != "" || outcome.Lost[0] == "" || c.vectorFiles() != 0 {
			t.Errorf("after %s, got %+v", name, outcome)
		}
	}
}

func TestNoVectorIsWrittenForATableThatHasThemOff(t *testing.T) {
	c := newCarrying(t)
	c.commit(removeLine("a"))
	if outcome := must(c.replace()); outcome.Version != "" || outcome.Lost[0] == "" {
		t.Errorf("got %+v", outcome)
	}
}

func TestACommitThatIsTooLateIsNotSent(t *testing.T) {
	c := newCarrying(t, vectorsOn)
	c.commit(removeLine("a"))
	c.replacement.InTime = func() bool { return false }
	_, err := c.replace()
	if !errors.Is(err, table.ErrTooLate) || errors.Is(err, table.ErrOutcomeUnknown) || c.vectorFiles() != 0 {
		t.Errorf("got %v and %d files of vectors", err, c.vectorFiles())
	}
	c.expect("b", "c")
}
