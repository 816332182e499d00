// Package codec compresses and decompresses Parquet pages.
package codec

import (
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/desilt/desilt/internal/base/failure"
)

// Codec is Parquet's number for a kind of compression.
type Codec = format.CompressionCodec

// Parse reads a codec's name. Plain "lz4" is the Hadoop framing, as in Spark.
func Parse(name string) (Codec, error) {
	if strings.EqualFold(name, "none") {
		return format.Uncompressed, nil
	}
	for c := format.Uncompressed; c <= format.Lz4Raw; c++ {
		if c != format.LZO && strings.EqualFold(name, Name(c)) {
			return c, nil
		}
	}
	return 0, failure.Usagef("unknown codec %q: use snappy, zstd, gzip, lz4, lz4_raw, brotli or uncompressed", name)
}

// Name is the inverse of Parse.
func Name(c Codec) string { return strings.ToLower(c.String()) }
