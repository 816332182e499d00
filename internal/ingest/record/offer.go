package record

// offerBytes is the most text that is offered at a time.
const offerBytes = 256 << 10

// Taker takes ordinary records without their tokens being made, which is several times as quick.
// It reports no fault: what it does not take, Next reads.
type Taker interface {
	// AddGrid returns how many of the rows it has taken.
	AddGrid(*Grid) int
	// AddJSON takes the object at i and returns the position after it, or else -1.
	AddJSON(text []byte, i int) int
}

// Offerer is a Reader of text. Its Next must have returned a record before Offer is called.
type Offerer interface {
	// Offer moves past the next records that the taker takes, of those that end before the position until.
	// It reports whether another offer is worth making.
	Offer(until int64, taker Taker) bool
}

// offerEnd returns where in the window an offer ends.
func (w *window) offerEnd(until int64) int {
	return int(max(0, min(int64(len(w.Head)), int64(w.end+offerBytes), until-w.offset)))
}

// pace keeps down the work that is wasted where many records are not taken.
type pace struct {
	lastTaken int
	// failures counts the offers in a row of which little was taken, and pause those that are now to be left out.
	failures, pause int
}

// pauses reports whether to leave this offer out.
func (p *pace) pauses() bool {
	if p.pause == 0 {
		return false
	}
	p.pause--
	return true
}

func (p *pace) note(taken int) {
	const fewRecords, longestPause = 2, 64
	p.lastTaken = taken
	if taken >= fewRecords {
		p.failures = 0
		return
	}
	p.failures++
	p.pause = min(p.failures/4, longestPause)
}

// Offer implements Offerer.
func (r *JSON) Offer(until int64, taker Taker) bool {
	if r.Records != "" || r.pace.pauses() {
		return false
	}
	text := r.Head[:r.offerEnd(until)]
	first := r.end
	taken := 0
	for r.offerOne(text, taker) {
		taken++
	}
	r.pace.note(taken)
	return r.end-first > offerBytes/2
}

func (r *JSON) offerOne(text []byte, taker Taker) bool {
	start := skipSpace(text, r.end)
	if r.place == afterElement && start < len(text) && text[start] == ',' {
		start = skipSpace(text, start+1)
	} else if r.place != outside {
		return false
	}
	if start >= len(text) || text[start] != '{' {
		return false
	}
	end := taker.AddJSON(text, start)
	if end < 0 {
		return false
	}
	r.start = start
	r.end = end
	return true
}

// ValueAt reads the value at i, within so many objects and arrays. It returns the position after it, or else -1.
// The tokens are valid until the next call.
func (p *JSONParser) ValueAt(text []byte, i, depth int) ([]Token, int) {
	p.reset(text)
	end := p.value(skipSpace(text, i), nil, depth)
	return p.tokens, end
}

// StringAt is ValueAt for the string whose quote is at i.
func (p *JSONParser) StringAt(text []byte, i int) ([]byte, int) {
	p.reset(text)
	return p.string(i)
}

// NameAt reads the name of a member, after any space. It returns the position of the value, or else -1.
func (p *JSONParser) NameAt(text []byte, i int) ([]byte, int) {
	p.reset(text)
	return p.name(skipSpace(text, i))
}

// NextMark returns the first character from i on that is not space, and its position. At the end it returns 0.
func NextMark(text []byte, i int) (byte, int) {
	i = skipSpace(text, i)
	if i == len(text) {
		return 0, i
	}
	return text[i], i
}
