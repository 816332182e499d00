// Package textfile tells from a file's name whether it holds JSON or CSV.
package textfile

import (
	"path"
	"regexp"
	"strings"
)

// The formats.
const (
	JSON = "json"
	CSV  = "csv"
)

var formatsByExtension = map[string]string{
	".json":   JSON,
	".jsonl":  JSON,
	".ndjson": JSON,
	".csv":    CSV,
	".tsv":    CSV,
	".tab":    CSV,
	".psv":    CSV,
}

// CompressionSuffixes are the extensions of compressed files.
var CompressionSuffixes = []string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".snappy", ".sz"}

// CompressionSuffix matches any of them, in any case.
var CompressionSuffix = regexp.MustCompile(`(?i)(\` + strings.Join(CompressionSuffixes, `|\`) + `)$`)

// FormatOf returns JSON, CSV or "". It looks past the suffixes of compression.
func FormatOf(name string) string {
	for {
		extension := strings.ToLower(path.Ext(name))
		if format, found := formatsByExtension[extension]; found || !CompressionSuffix.MatchString(extension) {
			return format
		}
		name = name[:len(name)-len(path.Ext(name))]
	}
}
