package table

import (
	"strings"
	"time"
)

// Label spells a partition as in "region=eu/day=2024-01-31". It is empty if the table has no partitions.
func (p *Partition) Label() string {
	parts := make([]string, len(p.Values))
	for i, value := range p.Values {
		text := "NULL"
		if value != nil {
			text = p.Text(i)
		}
		parts[i] = p.Columns[i].Name + "=" + text
	}
	return strings.Join(parts, "/")
}

// Text spells the value at a position, which must not be null. A year, month,
// day or hour transform counts from 1970, and is spelled as a date.
func (p *Partition) Text(i int) string {
	count, _ := p.Values[i].(int64)
	epoch := time.Unix(0, 0).UTC()
	switch p.Columns[i].Transform {
	case "year":
		return epoch.AddDate(int(count), 0, 0).Format("2006")
	case "month":
		return epoch.AddDate(0, int(count), 0).Format("2006-01")
	case "day":
		return epoch.AddDate(0, 0, int(count)).Format(time.DateOnly)
	case "hour":
		return time.Unix(count*3600, 0).UTC().Format("2006-01-02-15")
	}
	return p.Columns[i].Format(p.Values[i])
}
