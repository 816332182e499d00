package delta

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/base/identifier"
	"github.com/desilt/desilt/internal/schema"
	"github.com/desilt/desilt/internal/table"
)

const (
	clusteringDomain = "delta.clustering"
	// clusteringProvider and the cube tags are how Spark marks the files that it has clustered.
	clusteringProvider = "liquid"
	cubeIDTag          = "ZCUBE_ID"
	cubeColumnsTag     = "ZCUBE_ZORDER_BY"
	// orderTag holds Order.String for any other order.
	orderTag = "DESILT_ORDER"
)

// clustering returns the order that a clustered table declares.
func (s *snapshot) clustering() (table.Order, error) {
	d, found := s.domains[clusteringDomain]
	if !found || !s.supports("clustering") {
		return table.Order{}, nil
	}
	var config struct{ ClusteringColumns []json.RawMessage }
	if err := json.Unmarshal([]byte(d.Configuration), &config); err != nil {
		return table.Order{}, fmt.Errorf("its clustering columns cannot be read (%w)", err)
	}
	var order table.Order
	for _, column := range config.ClusteringColumns {
		path := namedPath(s.fields, storedParts(column))
		if path == nil {
			return table.Order{}, fmt.Errorf("its clustering column %s is not in the schema", column)
		}
		order.Curve = table.Hilbert
		order.Keys = append(order.Keys, table.SortKey{Path: path})
	}
	return order, nil
}

// storedParts reads a column as Spark writes it, a list of names, or as the protocol shows it, one string.
func storedParts(column json.RawMessage) (parts []string) {
	var dotted string
	if json.Unmarshal(column, &parts) == nil {
		return parts
	}
	if json.Unmarshal(column, &dotted) == nil {
		return identifier.Path(dotted)
	}
	return parts
}

// namedPath is the inverse of storedPath.
func namedPath(fields []schema.Field, stored []string) (path []string) {
	for _, name := range stored {
		i := slices.IndexFunc(fields, func(f schema.Field) bool { return strings.EqualFold(f.StoredName(), name) })
		if i < 0 {
			return nil
		}
		path = append(path, fields[i].Name)
		fields = fields[i].Fields
	}
	return path
}

// isClustering reports whether an order is the one that the table declares.
func (s *snapshot) isClustering(order table.Order) bool {
	return len(order.Keys) > 0 && strings.EqualFold(order.String(), s.info.Order.String())
}

// marksFor returns the marks of the files that one commit writes in an order. They form one cube.
func (s *snapshot) marksFor(order table.Order) rareFields {
	switch {
	case s.isClustering(order):
		tags := map[string]string{cubeIDTag: uuid.NewString(), cubeColumnsTag: columnList(s.info.Order)}
		return rareFields{provider: clusteringProvider, tags: string(marshal(tags))}
	case order.Curve != "":
		return rareFields{tags: string(marshal(map[string]string{orderTag: order.String()}))}
	}
	return rareFields{}
}

// markedOrder is the inverse of marksFor.
func markedOrder(marks rareFields) string {
	if !strings.Contains(marks.tags, orderTag) && !strings.Contains(marks.tags, cubeColumnsTag) {
		return ""
	}
	var tags map[string]string
	var columns []string
	err := json.Unmarshal([]byte(marks.tags), &tags)
	if err == nil {
		err = json.Unmarshal([]byte(tags[cubeColumnsTag]), &columns)
	}
	if err != nil {
		return tags[orderTag]
	}
	order := table.Order{Curve: table.ZOrder}
	if marks.provider != "" {
		order.Curve = table.Hilbert
	}
	for _, column := range columns {
		order.Keys = append(order.Keys, table.SortKey{Path: identifier.Path(column)})
	}
	return order.String()
}

// columnList spells an order's columns as Spark does, in a JSON list.
func columnList(order table.Order) string {
	columns := []string{}
	for _, key := range order.Keys {
		columns = append(columns, schema.SparkPath(key.Path...))
	}
	return string(marshal(columns))
}
