// Api makes one call of the Go API and prints the seconds that it took.
//
// usage: api COMMAND TABLE LANDING
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/desilt/desilt"
)

func main() {
	ctx := context.Background()
	table := os.Args[2]
	landing := os.Args[3]
	var noRetention time.Duration
	calls := map[string]func() (any, error){
		"health":  func() (any, error) { return desilt.Health(ctx, []string{table}, desilt.HealthOptions{}) },
		"why":     func() (any, error) { return desilt.Why(ctx, table, desilt.WhyOptions{}) },
		"predict": func() (any, error) { return desilt.Predict(ctx, desilt.PredictOptions{Tasks: 200}) },
		"sql":     func() (any, error) { return desilt.SQL(ctx, "DESCRIBE DETAIL '"+table+"'", desilt.SQLOptions{}) },
		"analyze": func() (any, error) { return desilt.Analyze(ctx, table, desilt.AnalyzeOptions{}) },
		"compact": func() (any, error) { return desilt.Compact(ctx, table, desilt.CompactOptions{}) },
		"vacuum": func() (any, error) {
			return desilt.Vacuum(ctx, table, desilt.VacuumOptions{Retain: &noRetention, AllowShortRetention: true})
		},
		"ingest": func() (any, error) { return desilt.Ingest(ctx, landing, table+"-new", desilt.IngestOptions{}) },
		"auto":   func() (any, error) { return desilt.Auto(ctx, []string{table}, desilt.AutoOptions{Once: true}) },
	}
	start := time.Now()
	if _, err := calls[os.Args[1]](); err != nil {
		log.Fatal(err)
	}
	fmt.Println(time.Since(start).Seconds())
}
