// Command checkpoint writes a checkpoint of a local Delta table, which desilt does only when it pays.
package main

import (
	"context"
	"log"
	"os"

	"github.com/desilt/desilt/internal/store/local"
	"github.com/desilt/desilt/internal/table/delta"
)

func main() {
	if _, err := delta.Open(local.New(), os.Args[1], delta.Options{}).Checkpoint(context.Background()); err != nil {
		log.Fatal(err)
	}
}
