package compact

import (
	"bytes"
	"context"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// checkDefaults refuses a plan in which a column has another default than in the table.
// Tasks write the default where an input lacks the column, so their files would hold the wrong one.
func (p *Plan) checkDefaults(ctx context.Context, snapshot table.Snapshot) error {
	layout, err := snapshot.Layout(ctx)
	if err != nil {
		return err
	}
	if column := otherDefault(p.Layout.Fields, layout.Fields); column != nil {
		return failure.Refusef("the plan does not have the default that %s gives its column %s; plan again",
			p.Table, column.Name)
	}
	return nil
}

// otherDefault returns a current field that had another default when it was planned, or nil.
func otherDefault(planned, current []schema.Field) *schema.Field {
	byName := map[string]*schema.Field{}
	for i := range planned {
		byName[planned[i].StoredName()] = &planned[i]
	}
	for i := range current {
		now := &current[i]
		then := byName[now.StoredName()]
		if then == nil || then.ID != now.ID {
			continue
		}
		// A type that has been widened since spells the same default in other bytes.
		changed := then.Describe() == now.Describe() && !bytes.Equal(then.Default, now.Default)
		if changed || (then.Default == nil) != (now.Default == nil) || then.UnknownDefault != now.UnknownDefault {
			return now
		}
		if inner := otherDefault(then.Fields, now.Fields); inner != nil {
			return inner
		}
	}
	return nil
}
