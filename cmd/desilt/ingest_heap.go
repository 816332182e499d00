package main

import (
	"cmp"
	"os"
	"time"

	"github.com/desilt/desilt/internal/engine/rewrite"
)

// preferHugePagesIfLong asks for huge pages once a load has lasted long enough to gain from them.
func preferHugePagesIfLong(memory int64) *time.Timer {
	const long = 25 * time.Millisecond
	return time.AfterFunc(long, func() {
		if cmp.Or(memory, rewrite.DefaultMemory) >= rewrite.DefaultMemory && os.Getenv("GOMEMLIMIT") == "" {
			preferHugePages(rewrite.DefaultMemory / 4)
		}
	})
}
