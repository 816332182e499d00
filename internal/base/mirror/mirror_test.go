package mirror

import (
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type (
	color string

	innerItem struct{ Color string }
	outerItem struct{ Color color }

	inner struct {
		Items, Empty, Absent []innerItem
		Best, Worst          *innerItem
		Scratch              int `json:"-"`
	}
	outer struct {
		Seconds              float64
		Items, Empty, Absent []outerItem
		Best, Worst          *outerItem
	}
)

func TestNestedValuesAreCopiedBothWays(t *testing.T) {
	pair := New[inner, outer]()
	if err := Check(); err != nil {
		t.Error(err)
	}
	internal := &inner{Items: []innerItem{{"red"}, {"blue"}}, Empty: []innerItem{}, Best: &innerItem{"red"}}
	public := &outer{Items: []outerItem{{"red"}, {"blue"}}, Empty: []outerItem{}, Best: &outerItem{"red"}}
	if diff := cmp.Diff(public, pair.Public(internal)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(internal, pair.Internal(public)); diff != "" {
		t.Error(diff)
	}
	if pair.Public(nil) != nil {
		t.Error("nil became a value")
	}
}

func TestDriftIsReported(t *testing.T) {
	type tagged struct {
		A int `json:"a"`
	}
	type one struct{ A int }
	type two struct{ A, B int }
	for _, c := range []struct {
		internal, public any
		want             string
	}{
		{two{}, one{}, "lacks the field B"},
		{struct{ L []*two }{}, struct{ L []*one }{}, "lacks the field B"},
		{struct{ L one }{}, struct{ L two }{}, "B stays empty"},
		{tagged{}, one{}, "needs the tag"},
		{two{}, struct{ B, A int }{}, "the place"},
		{one{}, struct{ A int32 }{}, "cannot stand for"},
		{struct{ M map[int]one }{}, struct{ M map[int]two }{}, "cannot be converted"},
	} {
		err := checkStruct(reflect.TypeOf(c.internal), reflect.TypeOf(c.public))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%T as %T: got %v, want %q", c.internal, c.public, err, c.want)
		}
	}
}
