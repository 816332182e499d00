package codec

import "sync"

// pagesPerTrial is how many pages follow what one, compressed both ways, has shown.
const pagesPerTrial = 12

// Habit remembers which short cuts suit a column's pages. It is safe for concurrent use.
type Habit struct{ literals, numbers finding }

// finding is the result of a short cut's last trial.
type finding struct {
	mutex sync.Mutex
	// pagesLeft counts down to the next trial.
	pagesLeft int
	// ratio is how the next pages should compress by the short cut, or 0 if it did not pay.
	ratio float64
}

// next returns what the last trial found, and reports whether another is due.
func (f *finding) next() (ratio float64, trialDue bool) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.pagesLeft--
	return f.ratio, f.pagesLeft < 0
}

func (f *finding) learn(ratio float64) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.pagesLeft = pagesPerTrial
	f.ratio = ratio
}

// doubt makes a trial due.
func (f *finding) doubt() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.pagesLeft = 0
}
