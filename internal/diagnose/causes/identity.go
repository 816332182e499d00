package causes

import (
	"strings"

	"github.com/desilt/desilt/internal/base/lazyregexp"
)

// mostRareLabels is how many seldom seen names can be jobs. More are the remarks or ids of single runs.
const mostRareLabels = 10

// runNumber matches what sets one run's label apart from the next: a UUID, a hash, a date, a time or a count.
var runNumber = lazyregexp.New(`(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{16,}|\d+([-:._T ]\d+)*`)

// identify returns who made each write. A job's name outranks its id, which may change with every run.
func identify(writes []*write) []identity {
	jobs := lastingLabels(writes, func(w *write) string { return w.job })
	ids := lastingLabels(writes, func(w *write) string { return w.id })
	identities := make([]identity, len(writes))
	for i, w := range writes {
		who := w.identity
		who.job = jobs[w.job]
		who.id = ids[w.id]
		if who.job != "" {
			who.id = ""
		}
		identities[i] = who
	}
	return identities
}

// lastingLabels maps each label to the part of it that names a job, and not one run. That part may be empty.
// Labels that are seen only once or twice, and differ only in their numbers, share a pattern such as "nightly-*".
func lastingLabels(writes []*write, label func(*write) string) map[string]string {
	counts := map[string]int{}
	for _, w := range writes {
		counts[label(w)]++
	}
	lasting := map[string]string{}
	rareByPattern := map[string][]string{}
	for text, count := range counts {
		if count >= leastWrites || text == "" {
			lasting[text] = text
			continue
		}
		pattern := runNumber.ReplaceAllString(text, "*")
		rareByPattern[pattern] = append(rareByPattern[pattern], text)
	}
	for pattern, texts := range rareByPattern {
		for _, text := range texts {
			switch {
			case len(texts) >= leastWrites:
				if strings.Trim(pattern, "*-_ ") != "" {
					lasting[text] = pattern
				}
			case len(rareByPattern) <= mostRareLabels:
				lasting[text] = text
			}
		}
	}
	return lasting
}
