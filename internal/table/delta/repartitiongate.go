package delta

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const statsColumnsProperty = "delta.dataSkippingStatsColumns"

// check refuses a change after which Spark would misread the table, or reject its definition.
func (r *repartition) check() error {
	base := r.write.base
	if len(r.addedColumns()) > 0 && base.storesPartitionColumns() {
		return errors.New("its files must hold their partition values, which Desilt cannot add for a new " +
			"generated column; partition by existing columns")
	}
	if err := r.write.target.checkPartitionColumns(); err != nil {
		return err
	}
	return r.write.target.checkClusteringColumns()
}

func (d *definition) checkPartitionColumns() error {
	for _, column := range d.partitionColumns {
		isColumn := func(path []string) bool { return strings.EqualFold(strings.Join(path, "."), column.Name) }
		if slices.ContainsFunc(splitColumnList(d.property(statsColumnsProperty)), isColumn) {
			return fmt.Errorf("%s may not name a partition column; remove %s from it", statsColumnsProperty, column.Name)
		}
		isIdentity := func(c columnNotes) bool { return isColumn(c.path) && c.metadata["delta.identity.start"] != nil }
		if slices.ContainsFunc(d.columns, isIdentity) {
			return fmt.Errorf("the identity column %s cannot be a partition column", column.Name)
		}
	}
	return nil
}

// checkClusteringColumns demands bounds in the statistics of every writer, without which clustering skips no file.
func (s *snapshot) checkClusteringColumns() error {
	for _, key := range s.info.Order.Keys {
		if lack := s.KeyBounds(key.Path).Lack; lack != "" {
			return errors.New(lack)
		}
	}
	return nil
}
