// Package memo remembers what was read from files that never change.
package memo

import (
	"container/list"
	"context"
	"sync"

	"github.com/desilt/desilt/internal/base/failure"
)

// Cache keeps the most recently used values up to a total size. It is safe for concurrent use.
type Cache[K comparable, V any] struct {
	limit int64

	mu     sync.Mutex
	size   int64
	items  map[K]*item[V]
	recent list.List // of K, newest first
}

type item[V any] struct {
	loaded chan struct{}
	value  V
	size   int64
	// element is its place in recent. It is nil while the value loads, and if loading failed.
	element *list.Element
}

// New returns a cache of limit bytes. The newest value stays even if it is larger.
func New[K comparable, V any](limit int64) *Cache[K, V] {
	return &Cache[K, V]{limit: limit, items: map[K]*item[V]{}}
}

// Get returns the value of key, calling load for it and its size unless it is
// known or being loaded. Errors are not remembered.
func (c *Cache[K, V]) Get(ctx context.Context, key K, load func() (V, int64, error)) (V, error) {
	for {
		it, claimed := c.claim(key)
		if claimed {
			return c.fill(key, it, load)
		}
		select {
		case <-it.loaded:
			if it.element != nil {
				return it.value, nil
			}
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		}
	}
}

// claim returns the item of key. If that is new, the caller has claimed it and must fill it.
func (c *Cache[K, V]) claim(key K) (it *item[V], claimed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	it, known := c.items[key]
	if !known {
		it = &item[V]{loaded: make(chan struct{})}
		c.items[key] = it
	} else if it.element != nil {
		c.recent.MoveToFront(it.element)
	}
	return it, !known
}

func (c *Cache[K, V]) fill(key K, it *item[V], load func() (V, int64, error)) (V, error) {
	defer close(it.loaded)
	var value V
	var size int64
	// A panic must not leave the key claimed, or later calls would wait for it forever.
	err := failure.Catch(func() (err error) {
		value, size, err = load()
		return err
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		delete(c.items, key)
		return value, err
	}
	it.value = value
	it.size = size
	it.element = c.recent.PushFront(key)
	c.size += size
	for c.size > c.limit && c.recent.Len() > 1 {
		oldest := c.recent.Remove(c.recent.Back()).(K)
		c.size -= c.items[oldest].size
		delete(c.items, oldest)
	}
	return value, nil
}
