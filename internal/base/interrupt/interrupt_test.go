package interrupt

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheGraceCountsFromTheInterrupt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		parent, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		ctx, release := WithGrace(parent)
		defer release()
		<-ctx.Done()
		if lasted := time.Since(began); lasted != time.Hour+Grace {
			t.Errorf("the context lasted %v", lasted)
		}
	})
}
