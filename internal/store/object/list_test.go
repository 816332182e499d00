package object

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/desilt/desilt/internal/store"
)

// keyList is a bucket that can only list, a few keys at a time.
type keyList struct {
	Bucket
	keys     []string
	pageSize int
}

func (b keyList) List(_ context.Context, query Query) (page Page, _ error) {
	var all []store.Entry
	for _, key := range b.keys {
		rest, inside := strings.CutPrefix(key, query.Prefix)
		if name, _, nested := strings.Cut(rest, "/"); inside && nested && !query.Deep {
			all = slices.Compact(append(all, store.Entry{Path: query.Prefix + name + "/", Dir: true}))
		} else if inside {
			all = append(all, store.Entry{Path: key})
		}
	}
	start, _ := strconv.Atoi(query.Token)
	end := min(start+b.pageSize, len(all))
	if end < len(all) {
		page.Next = strconv.Itoa(end)
	}
	page.Entries = all[start:end]
	return page, nil
}

func TestASplitListingGivesEveryKeyOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var keys, want []string
		folders := rapid.SliceOfNDistinct(rapid.StringMatching(`t/([ab]?/){0,3}`), 1, 8, rapid.ID)
		for _, dir := range folders.Draw(t, "folders") {
			keys = append(keys, dir) // A folder marker.
			for i := range rapid.IntRange(0, 90).Draw(t, "files") {
				keys = append(keys, fmt.Sprint(dir, "f", i))
				want = append(want, fmt.Sprint("s3://b/", dir, "f", i))
			}
		}
		slices.Sort(keys)
		s := New(keyList{keys: keys, pageSize: rapid.IntRange(1, 80).Draw(t, "page")}, nil)
		entries, err := store.ListAll(context.Background(), s, "s3://b/t", store.ListOptions{Recursive: true})
		slices.Sort(want)
		if err != nil || !slices.EqualFunc(entries, want, func(e store.Entry, path string) bool { return e.Path == path }) {
			t.Fatalf("got %d keys and %v, want %d", len(entries), err, len(want))
		}
	})
}
