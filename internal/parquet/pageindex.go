package parquet

import "bytes"

// The ids of the members of statistics and of a column index, from parquet.thrift.
const (
	statisticsNulls = 3
	statisticsMax   = 5
	statisticsMin   = 6

	indexNullPages = 1
	indexMins      = 2
	indexMaxes     = 3
	indexNulls     = 5
)

// statistics are what a writer says of a page or a chunk.
type statistics struct {
	min, max []byte
	nulls    int64
}

func (s statistics) complete() bool { return s.min != nil && s.max != nil && s.nulls >= 0 }

// parseStatistics reports false unless both bounds and the count of nulls are there.
func parseStatistics(data []byte) (s statistics, ok bool) {
	r := thriftReader{data: data}
	s.nulls = -1
	for id := 0; ; {
		switch wire := r.field(&id); {
		case wire == wireStop:
			return s, !r.bad && s.complete()
		case id == statisticsNulls:
			s.nulls = r.int(wire)
		case id == statisticsMin && wire == wireBinary:
			s.min = r.bytes()
		case id == statisticsMax && wire == wireBinary:
			s.max = r.bytes()
		default:
			r.skip(wire, 0)
		}
	}
}

// parseColumnIndex reports false unless the index is of one page, and has its bounds and its count of nulls.
// A page that is marked as all null has no bounds. Java marks one so, too, if it lacks its statistics.
func parseColumnIndex(data []byte) (s statistics, ok bool) {
	r := thriftReader{data: data}
	s.nulls = -1
	hasValues := false
	for id := 0; ; {
		wire := r.field(&id)
		if wire == wireStop {
			return s, !r.bad && hasValues && s.complete()
		}
		if wire != wireList || id > indexNulls {
			r.skip(wire, 0)
			continue
		}
		pages, element := r.list()
		switch {
		case pages != 1:
			return s, false
		case id == indexNullPages:
			hasValues = r.byte() != wireTrue
		case id == indexMins:
			s.min = r.bytes()
		case id == indexMaxes:
			s.max = r.bytes()
		case id == indexNulls:
			s.nulls = r.int(element)
		default:
			return s, false
		}
	}
}

// provenStatistics returns those of a chunk of one page. No checksum covers the footer or the column index,
// so they must say the same. The bounds of several pages would each be stated only once.
func (f *File) provenStatistics(c *chunk) (_ statistics, ok bool) {
	if !f.holds(c.indexStart, c.indexSize) {
		return statistics{}, false
	}
	footer, stated := parseStatistics(c.statistics)
	index, indexed := parseColumnIndex(f.inMemory(&chunk{start: c.indexStart, size: c.indexSize}))
	agree := footer.nulls == index.nulls && bytes.Equal(footer.min, index.min) && bytes.Equal(footer.max, index.max)
	return footer, stated && indexed && agree
}
