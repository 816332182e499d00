package causes

import (
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/base/units"
	"github.com/desilt/desilt/internal/diagnose/health/healthtest"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

func TestCoarserPartitionsDoNotRunUnderAJobThatOverwritesByPartition(t *testing.T) {
	for name, c := range map[string]struct {
		format     string
		parameters map[string]string
		runs       bool
	}{
		"append":          {"delta", map[string]string{"mode": "Append"}, true},
		"replaceWhere":    {"delta", map[string]string{"mode": "Overwrite", "predicate": `["day = 1"]`}, true},
		"dynamic Delta":   {"delta", map[string]string{"mode": "Overwrite"}, false},
		"dynamic Iceberg": {"iceberg", map[string]string{"replace-partitions": "true"}, false},
	} {
		job := table.Commit{Operation: "WRITE", Kind: table.Appended, Engine: batchJob.Engine, Parameters: c.parameters}
		made := healthtest.New(c.format, "day")
		for n := range 700 {
			made.Commit(job, day, made.Tasks(1, units.MB, date(n)))
		}
		cause := explain(t, made).Causes[0]
		if cause.Kind != OverPartitioning {
			t.Fatalf("%s: got %s", name, cause.Kind)
		}
		for _, remedy := range cause.Remedies {
			runs := remedy.SQL != ""
			for line := range strings.Lines(remedy.Code) {
				runs = runs || !strings.HasPrefix(line, "#")
			}
			needsFlag := !c.runs && remedy.Language == "shell"
			if runs != c.runs || strings.Contains(remedy.Code, "--overwrites-checked") != needsFlag {
				t.Errorf("%s: got\n%s", name, remedy.Code)
			}
		}
	}
}

func TestANewPartitionColumnReplacesNoColumn(t *testing.T) {
	made := backfill("delta", 2, 700, units.MB)
	made.Meta.Schema = append(made.Meta.Schema, schema.Field{Name: "Day_Month"})
	code := explain(t, made).Causes[0].Remedy
	if !strings.Contains(code, `withColumn("day_month_",`) {
		t.Error(code)
	}
}
