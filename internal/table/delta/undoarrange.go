package delta

import (
	"slices"
	"strings"

	"github.com/desilt/desilt/internal/schema"
)

const goBackByRewrite = "go back with desilt compact --partition-by and the old columns"

// noteArrangement finds out whether the compaction's first commit changed the partition or clustering columns.
func (r *reversal) noteArrangement(first *commit) {
	r.partitioned = first.metadata
	if at := slices.IndexFunc(first.domains, func(d domain) bool { return d.Domain == clusteringDomain }); at >= 0 {
		r.clustered = &first.domains[at]
	}
}

func (r *reversal) refuseNewerFiles() error {
	return r.refuse("files have been written in the new partitions since; %s", goBackByRewrite)
}

// restoredArrangement returns the table with the partition and clustering columns from before the compaction,
// and the actions that make it so.
func (r *reversal) restoredArrangement(s *snapshot) (*snapshot, header, error) {
	var actions header
	p := s.protocol
	m := s.metadata
	if r.clustered != nil {
		if s.domains[clusteringDomain] != *r.clustered {
			return nil, actions, r.refuse("the table's clustering columns have changed since")
		}
		old, found := r.before.domains[clusteringDomain]
		if !found {
			old = *r.clustered
			old.Removed = true
		}
		actions.domains = []domain{old}
	}
	// A table with this feature may have no partitions. Only writers need it, so it can go at any time.
	if r.clustered != nil && !r.before.supports(clusteringFeature) {
		p = new(*p)
		isClustering := func(feature string) bool { return feature == clusteringFeature }
		p.WriterFeatures = slices.DeleteFunc(slices.Clone(p.WriterFeatures), isClustering)
		actions.protocol = p
	}
	if r.partitioned != nil {
		if !slices.Equal(m.PartitionColumns, r.partitioned.PartitionColumns) {
			return nil, actions, r.refuse("the table's partitioning has changed since")
		}
		m = m.with(nil)
		if err := r.dropGeneratedColumns(m); err != nil {
			return nil, actions, err
		}
		m.PartitionColumns = r.before.metadata.with(nil).PartitionColumns
		actions.metadata = m
	}
	restored, err := s.redefined(p, m)
	return restored, actions, err
}

// dropGeneratedColumns removes from the schema the partition columns that the repartitioning added.
func (r *reversal) dropGeneratedColumns(m *metadata) error {
	isOld := func(name string) bool { return schema.Index(r.before.fields, name) >= 0 }
	added := slices.DeleteFunc(slices.Clone(m.PartitionColumns), isOld)
	if len(added) == 0 {
		return nil
	}
	for key, value := range m.Configuration {
		named := func(name string) bool { return strings.Contains(strings.ToLower(value), strings.ToLower(name)) }
		if slices.ContainsFunc(added, named) {
			return r.refuse("the property %s names a generated column that would be removed; %s", key, goBackByRewrite)
		}
	}
	root, err := decodeSchema(m.SchemaString)
	if err != nil {
		return err
	}
	root["fields"] = slices.DeleteFunc(root["fields"].([]any), func(field any) bool {
		return slices.Contains(added, field.(jsonObject)["name"].(string))
	})
	m.SchemaString = string(marshal(root))
	return nil
}

// replacedActions returns the actions that would put back what these actions change in the snapshot.
func (s *snapshot) replacedActions(actions header) header {
	var replaced header
	if actions.protocol != nil {
		replaced.protocol = s.protocol
	}
	if actions.metadata != nil {
		replaced.metadata = s.metadata
	}
	for _, d := range actions.domains {
		replaced.domains = append(replaced.domains, s.domains[d.Domain])
	}
	return replaced
}
