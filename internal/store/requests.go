package store

import "sync"

// Requests counts what was sent to object stores, resends included.
type Requests struct {
	Get    int64 `json:"get"`
	Head   int64 `json:"head"`
	List   int64 `json:"list"`
	Put    int64 `json:"put"`
	Delete int64 `json:"delete"`
	// Failed counts those above that were throttled, met a server error or got no reply.
	Failed int64 `json:"failed"`
}

// Meter adds up Requests. Its zero value is ready, and a nil Meter counts nothing.
type Meter struct {
	mu       sync.Mutex
	requests Requests
}

// Count applies one change to the totals.
func (m *Meter) Count(change func(*Requests)) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.requests)
}

// Requests returns the totals, or nil if no object store was used.
func (m *Meter) Requests() *Requests {
	var totals Requests
	m.Count(func(r *Requests) { totals = *r })
	if totals == (Requests{}) {
		return nil
	}
	return &totals
}
