package metadata

import (
	"slices"
	"strconv"

	"github.com/desilt/desilt/internal/base/failure"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

// Arrange returns the change that makes an arrangement the table's default. It is empty if that is so already.
func (t *Table) Arrange(wanted table.Arrangement) (*Change, error) {
	change := &Change{}
	if wanted.PartitionBy != nil {
		spec, err := t.specFor(wanted.PartitionBy)
		if err != nil {
			return nil, err
		}
		if spec.ID != t.SpecID {
			change.Spec = spec
		}
	}
	if wanted.ClusterBy != nil {
		if order := t.sortOrderFor(*wanted.ClusterBy); order.ID != t.SortOrderID {
			change.SortOrder = order
		}
	}
	return change, nil
}

// specFor returns the spec with these terms, which is one of the table's own if it has had it before.
func (t *Table) specFor(terms []string) (*Spec, error) {
	fields, err := parsePartitionFields(t.Schema.Columns, terms)
	if err != nil {
		return nil, err
	}
	if t.Version == 1 {
		fields = t.inPlaceOfDropped(fields)
	}
	next := &Spec{Fields: fields}
	for _, spec := range slices.Concat([]*Spec{t.Spec}, t.Specs) {
		if slices.EqualFunc(spec.Fields, fields, sameTransform) {
			return spec, nil
		}
		next.ID = max(next.ID, spec.ID+1)
	}
	lastID := t.lastPartitionID()
	for i := range fields {
		if fields[i].ID != 0 {
			continue
		}
		// From version 2 on, a field keeps its id in every spec that has it.
		if earlier := t.findPartitionField(fields[i]); earlier != nil && t.Version > 1 {
			fields[i] = *earlier
			continue
		}
		lastID++
		fields[i].ID = lastID
		if fields[i].Transform != "identity" && t.hasPartitionName(fields[i].Name) {
			fields[i].Name += "_" + strconv.Itoa(int(lastID))
		}
	}
	return next, nil
}

func parsePartitionFields(columns []schema.Field, terms []string) ([]PartitionField, error) {
	fields := []PartitionField{}
	for _, text := range terms {
		field, err := parsePartitionField(columns, text)
		if err != nil {
			return nil, err
		}
		taken := slices.ContainsFunc(fields, func(other PartitionField) bool { return other.Name == field.Name })
		if taken || field.Transform != "identity" && schema.Index(columns, field.Name) >= 0 {
			return nil, failure.Usagef("cannot partition by %s: the name %s is taken", text, field.Name)
		}
		// Java's Iceberg cannot load a table with such a spec.
		overlaps := func(other PartitionField) bool { return other.SourceID == field.SourceID && isPeriod(other) }
		if isPeriod(field) && slices.ContainsFunc(fields, overlaps) {
			return nil, failure.Usagef("cannot partition by %s and by another period of the same column", text)
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func isPeriod(field PartitionField) bool {
	return slices.Contains([]string{"year", "month", "day", "hour"}, field.Transform)
}

func sameTransform(a, b PartitionField) bool {
	return a.SourceID == b.SourceID && a.Transform == b.Transform
}

// inPlaceOfDropped follows version 1, where fields keep their positions: a dropped one becomes void.
func (t *Table) inPlaceOfDropped(wanted []PartitionField) []PartitionField {
	fields := slices.Clone(t.Spec.Fields)
	for i := range fields {
		at := slices.IndexFunc(wanted, func(w PartitionField) bool { return sameTransform(w, fields[i]) })
		if at >= 0 {
			wanted = slices.Delete(wanted, at, at+1)
			continue
		}
		fields[i].Transform = "void"
	}
	for i := range fields {
		if slices.ContainsFunc(wanted, func(w PartitionField) bool { return w.Name == fields[i].Name }) {
			fields[i].Name += "_" + strconv.Itoa(int(fields[i].ID))
		}
	}
	return append(fields, wanted...)
}

func (t *Table) findPartitionField(like PartitionField) *PartitionField {
	for _, spec := range slices.Backward(t.Specs) {
		if at := slices.IndexFunc(spec.Fields, func(f PartitionField) bool { return sameTransform(f, like) }); at >= 0 {
			return &spec.Fields[at]
		}
	}
	return nil
}

// hasPartitionName looks at all specs, since the metadata tables show their fields side by side.
func (t *Table) hasPartitionName(name string) bool {
	return slices.ContainsFunc(t.Specs, func(spec *Spec) bool {
		return slices.ContainsFunc(spec.Fields, func(f PartitionField) bool { return f.Name == name })
	})
}

func (t *Table) lastPartitionID(more ...*Spec) int32 {
	last := max(firstPartitionID-1, t.LastPartitionID)
	for _, spec := range slices.Concat(t.Specs, more) {
		for _, field := range spec.Fields {
			last = max(last, field.ID)
		}
	}
	return last
}

// sortOrderFor returns the sort order with these keys, which is one of the table's own if it has had it before.
func (t *Table) sortOrderFor(order table.Order) *SortOrder {
	next := &SortOrder{Fields: []SortField{}}
	if len(order.Keys) == 0 {
		return next
	}
	for _, key := range order.Keys {
		source := schema.Find(t.Schema.Columns, key.Path)
		field := SortField{SourceID: source.ID, Transform: "identity", Direction: "asc", NullOrder: "nulls-first"}
		if key.Descending {
			field.Direction = "desc"
		}
		if key.NullsLast {
			field.NullOrder = "nulls-last"
		}
		next.Fields = append(next.Fields, field)
	}
	next.ID = 1
	for _, known := range t.SortOrders {
		if slices.Equal(known.Fields, next.Fields) {
			return &known
		}
		next.ID = max(next.ID, known.ID+1)
	}
	return next
}

// SortOrderByID returns the sort order with this id, or nil.
func (t *Table) SortOrderByID(id int) *SortOrder {
	if at := slices.IndexFunc(t.SortOrders, func(order SortOrder) bool { return order.ID == id }); at >= 0 {
		return &t.SortOrders[at]
	}
	return nil
}

func (t *Table) setSpec(d *document, spec *Spec) {
	if _, listed := d.fields["partition-specs"]; !listed {
		d.set("partition-specs", t.Specs)
	}
	if t.SpecByID(spec.ID) == nil {
		d.push("partition-specs", spec)
	}
	d.set("default-spec-id", spec.ID)
	d.set("last-partition-id", t.lastPartitionID(spec))
	if t.Version == 1 {
		d.set("partition-spec", spec.Fields)
	}
}

func (t *Table) setSortOrder(d *document, order *SortOrder) {
	if t.SortOrderByID(order.ID) == nil {
		d.push("sort-orders", order)
	}
	d.set("default-sort-order-id", order.ID)
}

// RevivedSpec returns the spec to make the default, so that the table is partitioned as by an earlier one.
// In version 1 a spec must keep the fields that have been added since, as void ones, or none could be added later.
func (t *Table) RevivedSpec(earlier *Spec) *Spec {
	if t.Version > 1 || len(t.Spec.Fields) <= len(earlier.Fields) {
		return earlier
	}
	next := &Spec{Fields: slices.Clone(earlier.Fields)}
	for _, field := range t.Spec.Fields[len(earlier.Fields):] {
		field.Transform = "void"
		if slices.ContainsFunc(next.Fields, func(f PartitionField) bool { return f.Name == field.Name }) {
			field.Name += "_" + strconv.Itoa(int(field.ID))
		}
		next.Fields = append(next.Fields, field)
	}
	for _, spec := range t.Specs {
		if slices.EqualFunc(spec.Fields, next.Fields, sameTransform) {
			return spec
		}
		next.ID = max(next.ID, spec.ID+1)
	}
	return next
}
