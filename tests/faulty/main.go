// Faulty runs a compaction, a folder's swap, an undo or a vacuum in which one storage call fails, for the fault tests.
//
//	faulty compact|repartition|swap|undo|undo-repartition|vacuum TABLE NTH before|after|crash [OP [SUFFIX]]
//
// With OP, only calls of that kind count, and with SUFFIX only those for such paths. An NTH of 0 lists every call.
// It prints the call that it failed, or nothing if there were fewer calls, and exits 1 if the command failed.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/desilt/desilt/internal/catalog/lake"
	"github.com/desilt/desilt/internal/maintain/compact"
	"github.com/desilt/desilt/internal/maintain/vacuum"
	"github.com/desilt/desilt/internal/store/storetest"
	"github.com/desilt/desilt/internal/table"
)

func main() {
	command := os.Args[1]
	name := os.Args[2]
	mode := os.Args[4]
	nth, _ := strconv.Atoi(os.Args[3])
	fault := &storetest.Fault{Nth: nth, After: mode != "before", Crash: mode == "crash"}
	if len(os.Args) > 5 {
		suffix := strings.Join(os.Args[6:], "")
		fault.Match = func(call storetest.Call) bool {
			return call.Op == os.Args[5] && strings.HasSuffix(call.Path, suffix)
		}
	}
	err := run(context.Background(), command, name, fault)
	if call, fired := fault.Fired(); fired {
		fmt.Println(call.Op, call.Path)
	}
	if nth == 0 {
		for _, call := range fault.Calls() {
			fmt.Println(call.Op, call.Path)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, command, name string, fault *storetest.Fault) error {
	t, err := lake.Open(ctx, name, lake.Options{Wrap: fault.Wrap, InPlace: command == "swap"})
	if err != nil {
		return err
	}
	if command == "undo" || command == "undo-repartition" {
		_, err = t.Undo(ctx, table.UndoRequest{Move: compact.MoveAll})
		return err
	}
	var request compact.Request
	if command == "repartition" {
		request.Arrangement.PartitionBy = []string{}
	}
	if command != "vacuum" {
		_, err = compact.Run(ctx, t, request, compact.Options{})
		return err
	}
	plan, err := t.PlanVacuum(ctx, table.VacuumRequest{Now: time.Now(), Retain: new(time.Duration), AllowShort: true})
	if err == nil {
		_, err = vacuum.Execute(ctx, t, plan, nil)
	}
	return err
}
