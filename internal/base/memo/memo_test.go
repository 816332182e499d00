package memo

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func TestConcurrentCallersShareOneLoad(t *testing.T) {
	cache := New[string, int](10)
	var loads atomic.Int32
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			got, err := cache.Get(t.Context(), "a", func() (int, int64, error) { loads.Add(1); return 7, 1, nil })
			if got != 7 || err != nil {
				t.Errorf("got %d, %v", got, err)
			}
		})
	}
	callers.Wait()
	if loads.Load() != 1 {
		t.Errorf("loaded %d times", loads.Load())
	}
}

func TestLeastRecentlyUsedGoesFirstAndErrorsAreForgotten(t *testing.T) {
	cache := New[rune, int](10)
	var loaded []rune
	for _, key := range "abacab!!" {
		_, err := cache.Get(t.Context(), key, func() (int, int64, error) {
			loaded = append(loaded, key)
			if key == '!' {
				return 0, 0, errors.New("unreadable")
			}
			return 0, 5, nil
		})
		if (err != nil) != (key == '!') {
			t.Errorf("%c: %v", key, err)
		}
	}
	if !slices.Equal(loaded, []rune("abcb!!")) {
		t.Errorf("loaded %s", string(loaded))
	}
}
