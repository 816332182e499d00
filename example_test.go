package desilt_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/desilt/desilt"
	"github.com/desilt/desilt/internal/diagnose/demo"
)

func tempDir() string {
	dir, err := os.MkdirTemp("", "desilt-example-")
	if err != nil {
		log.Fatal(err)
	}
	return dir
}

// streamedTable builds a Delta table as a stream would: 50 commits, each with a small file in two partitions.
func streamedTable() string {
	dir := tempDir()
	if err := demo.Build(context.Background(), dir, 50); err != nil {
		log.Fatal(err)
	}
	return dir
}

func ExampleCompact() {
	table := streamedTable()
	defer os.RemoveAll(table)

	options := desilt.CompactOptions{Selection: desilt.Selection{Codec: desilt.CodecZstd}}
	result, err := desilt.Compact(context.Background(), table, options)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.FilesRemoved, "files became", result.FilesAdded)
	// Output: 100 files became 2
}

// The class of an error says what to do next.
func ExampleCompact_errors() {
	table := streamedTable()
	defer os.RemoveAll(table)

	options := desilt.CompactOptions{Selection: desilt.Selection{Where: "no_such_column = 1"}}
	result, err := desilt.Compact(context.Background(), table, options)
	switch {
	case errors.Is(err, desilt.ErrPartial):
		fmt.Println("only", result.FilesRemoved, "files were compacted")
	case errors.Is(err, desilt.ErrConflict):
		fmt.Println("another writer won; run it again")
	case errors.Is(err, desilt.ErrUsage):
		fmt.Println("the request is wrong")
	case err != nil:
		log.Fatal(err)
	}
	// Output: the request is wrong
}

func ExampleProgress() {
	table := streamedTable()
	defer os.RemoveAll(table)

	var total atomic.Int64 // Calls may overlap.
	options := desilt.CompactOptions{Progress: func(p desilt.Progress) { total.Store(p.Total) }}
	if _, err := desilt.Compact(context.Background(), table, options); err != nil {
		log.Fatal(err)
	}
	fmt.Println(total.Load(), "files")
	// Output: 100 files
}

func ExampleHealth() {
	table := streamedTable()
	defer os.RemoveAll(table)

	result, err := desilt.Health(context.Background(), []string{table}, desilt.HealthOptions{})
	if err != nil {
		log.Fatal(err)
	}
	worst := result.Tables[0]
	fmt.Println(worst.SmallFiles, "small files; compaction would leave", worst.Compaction.FilesAfter)
	// Output: 100 small files; compaction would leave 2
}

func ExampleWhy() {
	table := streamedTable()
	defer os.RemoveAll(table)

	result, err := desilt.Why(context.Background(), table, desilt.WhyOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if result.Verdict == desilt.VerdictExplained {
		fmt.Println(result.Causes[0].Kind)
	}
	// Output: frequent-commits
}

func ExamplePredict() {
	result, err := desilt.Predict(context.Background(), desilt.PredictOptions{
		Tasks: 200, Partitions: 30, PartitionBy: []string{"day"}, Every: 24 * time.Hour,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Arithmetic())
	fmt.Println(result.Remedies[0].Code, "#", result.Remedies[0].Outcome())
	// Output:
	// 200 tasks x 30 partitions = 6,000 files a write, x 1 write a day = 6,000 files a day
	// df = df.repartition("day") # 30 files a write, 30 files a day
}

func ExampleSQL() {
	table := streamedTable()
	defer os.RemoveAll(table)

	for _, verb := range []string{"OPTIMIZE", "DESCRIBE DETAIL"} {
		result, err := desilt.SQL(context.Background(), verb+" delta.`"+table+"`", desilt.SQLOptions{})
		if err != nil {
			log.Fatal(err)
		}
		switch result := result.(type) {
		case *desilt.CompactResult:
			fmt.Println("merged", result.FilesRemoved, "files")
		case *desilt.DetailResult:
			fmt.Println("the", result.Format, "table has", result.Files)
		}
	}
	// Output:
	// merged 100 files
	// the delta table has 2
}

func ExampleIngest() {
	dir := tempDir()
	defer os.RemoveAll(dir)
	source := filepath.Join(dir, "prices.csv")
	if err := os.WriteFile(source, []byte("day;price\n01/02/2024;9,50\n"), 0o666); err != nil {
		log.Fatal(err)
	}

	options := desilt.IngestOptions{
		Reading: desilt.Reading{DateOrder: desilt.DayMonthYear, Decimal: desilt.DecimalComma},
		Settle:  new(time.Duration(0)), // The file is known to be complete.
	}
	for range 2 {
		result, err := desilt.Ingest(context.Background(), source, filepath.Join(dir, "prices"), options)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("new rows:", result.Rows)
	}
	// Output:
	// new rows: 1
	// new rows: 0
}

func ExampleAuto() {
	table := streamedTable()
	defer os.RemoveAll(table)

	result, err := desilt.Auto(context.Background(), []string{table}, desilt.AutoOptions{
		Once:          true,
		MaxSmallFiles: new(10),
		Skip:          []desilt.Action{desilt.ActionVacuum},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, decision := range result.Decisions {
		if decision.Action == desilt.ActionCompact {
			fmt.Println(decision.Outcome, decision.FilesRemoved)
		}
	}
	// Output: done 100
}

// Each step may run on another machine. An Exchange carries the plan and the reports between them.
func ExampleWritePlan() {
	ctx := context.Background()
	table := streamedTable()
	defer os.RemoveAll(table)

	var plan bytes.Buffer
	planned, err := desilt.WritePlan(ctx, table, &plan, desilt.PlanOptions{})
	if err != nil {
		log.Fatal(err)
	}
	var reports []desilt.Report
	for task := range planned.TaskCount {
		report, err := desilt.RunTasks(ctx, bytes.NewReader(plan.Bytes()), desilt.TaskOptions{Tasks: []int{task}})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println("finished task", report.Tasks[0].Task())
		reports = append(reports, *report)
	}
	result, err := desilt.CommitReports(ctx, &plan, reports, desilt.CommitOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.FilesRemoved, "files became", result.FilesAdded)
	// Output:
	// finished task 0
	// finished task 1
	// 100 files became 2
}
