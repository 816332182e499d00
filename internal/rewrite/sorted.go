package rewrite

import (
	"context"

	"github.com/desilt/desilt/internal/failure"
	"github.com/desilt/desilt/internal/table"
)

const sortExpansion = 4

func (r *run) drainSorted(context.Context, *Writer, *inputSource, []table.File) error {
	return failure.Refusef("sorting is not supported")
}
