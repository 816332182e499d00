package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// defaultCRS is what an empty Type.CRS stands for: longitude and latitude on WGS 84.
const defaultCRS = "OGC:CRS84"

// EdgeAlgorithms are the ways of drawing a geography's edges, in the order of their numbers in Parquet.
var EdgeAlgorithms = []string{"spherical", "vincenty", "thomas", "andoyer", "karney"}

// Spatial reports whether the type is a geometry or a geography.
func (t *Type) Spatial() bool { return t.Annotation == Geometry || t.Annotation == Geography }

// SpatialType returns a geometry or a geography. edges is one of EdgeAlgorithms for a geography.
func SpatialType(annotation, crs, edges string) Type {
	return Type{Kind: Binary, Annotation: annotation, CRS: crs, Edges: edges}
}

// ParseSpatial reads a type as Delta and Iceberg spell it: "geometry", "geometry(crs)" or "geography(crs, algorithm)".
func ParseSpatial(text string) (t Type, ok bool) {
	name, rest, hasParameters := strings.Cut(text, "(")
	name = strings.ToLower(strings.TrimSpace(name))
	crs, closed := strings.CutSuffix(rest, ")")
	if name != Geometry && name != Geography || hasParameters && !closed {
		return t, false
	}
	edges := ""
	if name == Geography {
		edges = EdgeAlgorithms[0]
		// Delta lets the algorithm stand alone.
		comma := strings.LastIndexByte(crs, ',')
		named := strings.ToLower(unquoted(crs[comma+1:]))
		if slices.Contains(EdgeAlgorithms, named) {
			edges = named
			crs = crs[:max(comma, 0)]
		} else if comma >= 0 {
			return t, false
		}
	}
	return SpatialType(name, unquoted(crs), edges), true
}

// unquoted drops the quotes that PyIceberg puts around parameters.
func unquoted(parameter string) string { return strings.Trim(parameter, ` '"`) }

func (t *Type) describeSpatial() string {
	crs := cmp.Or(t.CRS, defaultCRS)
	if t.Annotation == Geometry {
		return fmt.Sprintf("geometry(%s)", crs)
	}
	return fmt.Sprintf("geography(%s, %s)", crs, t.Edges)
}
