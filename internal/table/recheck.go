package table

import "time"

// quickCheckFiles is how many files a store checks in about the time of one request.
const quickCheckFiles = 32

// Recheck repeats the check of a commit's files before each attempt, without letting a busy writer win every race.
// When a check of many files ends, its first answers are as old as the check was long. It is trusted for as
// long again, which lets some attempts follow each other at once. The zero value is ready for use.
type Recheck struct {
	trustedUntil time.Time
}

// Do runs check, which looks at so many files, unless the last one is still trusted.
func (r *Recheck) Do(files int, check func() error) error {
	start := time.Now()
	if start.Before(r.trustedUntil) {
		return nil
	}
	if err := check(); err != nil {
		return err
	}
	if files > quickCheckFiles {
		r.trustedUntil = time.Now().Add(time.Since(start))
	}
	return nil
}

// CountOutputs returns the number of new files.
func CountOutputs(rewrites []Rewrite) int {
	count := 0
	for i := range rewrites {
		count += len(rewrites[i].Added)
	}
	return count
}
