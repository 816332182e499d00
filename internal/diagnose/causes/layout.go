package causes

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/diagnose/sparkmodel"
	"github.com/desilt/desilt/internal/table"
)

// harmlessPartitions is how many thin partitions weigh nothing against a writer's other faults.
const harmlessPartitions = 32

// layout is how well the table's partitions suit its size.
type layout struct {
	in      *Input
	columns []table.PartitionColumn
	// thin holds the keys of the partitions that are too small for one good file, if they are many.
	thin map[string]bool
	// needed is the most partitions that the bytes can fill, and factor how many times too many there are.
	needed int64
	factor float64
}

func studyLayout(in *Input) *layout {
	r := in.Health
	l := &layout{
		in: in, columns: in.Snapshot.Info().PartitionColumns, thin: map[string]bool{}, factor: 1,
		needed: max(fewFiles, sparkmodel.CeilDiv(r.Bytes, r.SmallSize)),
	}
	for i := range r.Partitions {
		if p := &r.Partitions[i]; p.Bytes < r.SmallSize && l.current(p.Source) {
			l.thin[p.Source.Key] = true
		}
	}
	if thin := int64(len(l.thin)); thin <= fewFiles || 2*thin <= r.PartitionCount {
		clear(l.thin)
	}
	l.factor = max(1, ratio(int64(len(l.thin)), max(l.needed, harmlessPartitions)))
	return l
}

// current reports whether a partition follows the table's present partitioning.
func (l *layout) current(p *table.Partition) bool {
	return slices.EqualFunc(p.Columns, l.columns, func(a, b table.PartitionColumn) bool { return a.Name == b.Name })
}

// choice is another partitioning: one column made coarser or dropped, with or without those after it.
type choice struct {
	column int
	// grain is what the column becomes. Its zero value drops the column.
	grain    grain
	dropRest bool
	// dropAll leaves the table without partitions.
	dropAll bool
}

// grain is a period of time, and the length of its prefix of a date.
type grain struct {
	name   string
	prefix int
}

var (
	grains      = []grain{{"day", 10}, {"month", 7}, {"year", 4}}
	datePattern = regexp.MustCompile(`^\d{4}-\d\d($|-\d\d)`)
	// dateParts are columns without which a later one means nothing.
	dateParts = []string{"year", "month", "day"}
)

func (c choice) keeps(i int) bool {
	return !c.dropAll && (i < c.column || i == c.column && c.grain != grain{} || i > c.column && !c.dropRest)
}

func (c choice) key(p *table.Partition) string {
	var key strings.Builder
	for i, value := range p.Values {
		if value != nil && c.keeps(i) {
			text := p.Text(i)
			if i == c.column {
				text = text[:min(len(text), c.grain.prefix)]
			}
			key.WriteString(text)
		}
		key.WriteByte(0)
	}
	return key.String()
}

func (l *layout) count(key func(*table.Partition) string) int64 {
	seen := map[string]bool{}
	for i := range l.in.Health.Partitions {
		if p := l.in.Health.Partitions[i].Source; l.current(p) {
			seen[key(p)] = true
		}
	}
	return int64(len(seen))
}

func (l *layout) distinct(column int) int64 {
	return l.count(func(p *table.Partition) string { return fmt.Sprint(p.Values[column]) })
}

func (l *layout) holdsDates(column int) bool {
	for i := range l.in.Health.Partitions {
		if p := l.in.Health.Partitions[i].Source; l.current(p) && p.Values[column] != nil &&
			!datePattern.MatchString(p.Text(column)) {
			return false
		}
	}
	return true
}

// choose returns the least change after which partitions can hold a good file.
// If nothing but dropping them all will do, it blames the column with most values.
// With mayDerive, a date may become its month or year.
func (l *layout) choose(mayDerive bool) (best choice, count int64) {
	best = choice{dropAll: true}
	count = 0
	var mostValues int64
	var choices []choice
	for i, column := range l.columns {
		if values := l.distinct(i); values > mostValues {
			best.column = i
			mostValues = values
		}
		if mayDerive && l.holdsDates(i) {
			for _, g := range grains {
				choices = append(choices, choice{column: i, grain: g})
			}
		}
		if !slices.Contains(dateParts, strings.ToLower(column.Name)) {
			choices = append(choices, choice{column: i})
		}
		choices = append(choices, choice{column: i, dropRest: true})
	}
	now := l.count(func(p *table.Partition) string { return p.Key })
	for _, c := range choices {
		if n := l.count(c.key); n <= l.needed && n > count && n < now && (n > 1 || c.grain != grain{}) {
			best = c
			count = n
		}
	}
	return best, max(1, count)
}
