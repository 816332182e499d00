package schema

import "testing"

func TestSpatialTypesAreReadInEachWritersSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"geometry":                         "geometry(OGC:CRS84)",
		"geometry(srid:3857)":              "geometry(srid:3857)",
		"geometry('EPSG:3857')":            "geometry(EPSG:3857)",
		"geography":                        "geography(OGC:CRS84, spherical)",
		"geography(EPSG:4269)":             "geography(EPSG:4269, spherical)",
		"geography(karney)":                "geography(OGC:CRS84, karney)",
		"geography(EPSG:4269, VINCENTY)":   "geography(EPSG:4269, vincenty)",
		"geography('EPSG:4269', 'thomas')": "geography(EPSG:4269, thomas)",
		"geography(EPSG:4269, straight)":   "",
		"geometry(EPSG:4269":               "",
		"geometrical":                      "",
	} {
		got := ""
		if parsed, ok := ParseSpatial(text); ok {
			got = parsed.Describe()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
