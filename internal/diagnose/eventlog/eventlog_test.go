package eventlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/desilt/desilt/internal/store/local"
)

func events(id int, exchange string) []string {
	return []string{
		fmt.Sprintf(
			`{"Event":"org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart","executionId":%d,`+
				`"description":"INSERT INTO t SELECT 'secret'",`+
				`"sparkPlanInfo":{"nodeName":"Execute",`+
				`"simpleString":"Execute InsertIntoHadoopFsRelationCommand s3a://key:secret@lake/t, false",`+
				`"children":[{"nodeName":"Exchange","simpleString":%q}]}}`,
			id,
			exchange,
		),
		fmt.Sprintf(`{"Event":"SparkListenerJobStart","Stage IDs":[%d],"Properties":{"spark.sql.execution.id":"%d"}}`, id,
			id),
		fmt.Sprintf(`{"Event":"SparkListenerStageCompleted","Stage Info":{"Stage ID":%d,"Number of Tasks":50,`+
			`"Accumulables":[{"Name":"internal.metrics.output.recordsWritten","Value":9}]}}`, id),
	}
}

var sample = strings.Join(
	events(1, "Exchange RoundRobinPartitioning(50), REPARTITION_BY_NUM, [plan_id=4]"), "\n",
) + "\n"

func read(t *testing.T, name string, files map[string]string) ([]Write, error) {
	dir := t.TempDir()
	for file, text := range files {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Read(t.Context(), local.New(), filepath.ToSlash(filepath.Join(dir, name)))
}

func TestRollingPartsAreReadInNumericOrder(t *testing.T) {
	lines := strings.SplitAfter(sample, "\n")
	writes, err := read(
		t,
		"",
		map[string]string{
			"events_1_app":         "stale",
			"events_2_app.compact": lines[0],
			"events_9_app":         lines[1],
			"events_10_app":        lines[2],
			"appstatus_app":        "",
		},
	)
	if err != nil || len(writes) != 1 || writes[0].Partitions != 50 || writes[0].Setting != "repartition(n)" {
		t.Fatalf("got %+v, %v", writes, err)
	}
	if text := fmt.Sprint(writes[0]); strings.Contains(text, "secret") || writes[0].Target != "s3a://lake/t" {
		t.Errorf("got %s", text)
	}
}

func TestOnlyAGrowingLogMayEndMidEvent(t *testing.T) {
	cut := sample + `{"Event":"SparkListenerJobStart","Stage I`
	if writes, err := read(t, "app.inprogress", map[string]string{"app.inprogress": cut}); err != nil ||
		len(writes) != 1 {
		t.Errorf("got %v, %v", writes, err)
	}
	for name, text := range map[string]string{
		"app": cut, "app.inprogress": cut + "\n" + sample, "empty": "",
		"app.lz4": sample, "app.zstd": sample, "notes": "hello",
	} {
		if _, err := read(t, name, map[string]string{name: text}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
