package ledger

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"strings"
)

// An object is, with all integers little-endian:
//
//	entries   80 bytes each, sorted by key; version 2 has their first 56, and version 1 their first 48
//	index     for each bucket, the number of entries up to its end and their CRC-32, 4 bytes each
//	trailer   JSON
//	footer    the trailer's CRC-32 and length, 4 bytes each, and the magic
const (
	formatVersion = 3
	magic         = "DSLG"
	entrySize     = 80
	entrySizeV2   = 56
	entrySizeV1   = 48
	slotSize      = 8
	footerSize    = 12
	// maxTail holds any trailer, since each segment is over twice the size of the next.
	maxTail       = 8 << 10
	bucketEntries = 128
	maxBucketBits = 26
)

var errDamaged = errors.New("it is damaged")

// Key identifies a source file.
type Key [2]uint64

// KeyOf returns the key of the file with this full name.
func KeyOf(name string) Key {
	sum := sha256.Sum256([]byte(name))
	return Key{binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])}
}

func (k Key) compare(other Key) int {
	return cmp.Or(cmp.Compare(k[0], other[0]), cmp.Compare(k[1], other[1]))
}

func (k Key) bucket(bits int) int { return int(k[0] >> (64 - bits)) }

// Entry is a source file as it was when it was loaded. The zero Entry stands for one that never was,
// and an Entry with only a Key for a name whose file has moved away.
type Entry struct {
	Key  Key
	Size int64
	// Modified is in nanoseconds since 1970.
	Modified int64
	// Hash is the XXH3 of the file's bytes.
	Hash uint64
	// Taken is how much of the file's content was loaded, in bytes of text or
	// rows of Parquet. It is 0 for a file that was set aside whole.
	Taken int64
	// Source identifies the folder in whose listing the file's name was, and the column values in that name.
	Source uint64
	// Plain is the XXH3 of a compressed file's content, or 0 if it is not known.
	Plain uint64
	// Batch is the sequence of the commit that holds all the file's rows, or 0 if no one commit is known to.
	Batch int64
	// Stem and Series are hashes of parts of the file's name, by which a new name can be compared with it, or 0.
	Stem, Series uint32
}

// ThisBatch, as the Batch of an entry that is written, stands for the sequence that it gets.
const ThisBatch = -1

// UnknownSource is the Source of a link's target, and of an entry from version 1.
const UnknownSource = 0

// SourceOf returns the Source of the files whose names start with a prefix, and then give these column values.
func SourceOf(prefix string, values ...string) uint64 {
	return KeyOf(strings.Join(append([]string{prefix}, values...), "\x00"))[0] | 1
}

func (e *Entry) appendTo(dst []byte) []byte {
	words := [...]uint64{
		e.Key[0], e.Key[1], uint64(e.Size), uint64(e.Modified), e.Hash, uint64(e.Taken), e.Source,
		e.Plain, uint64(e.Batch), uint64(e.Stem) | uint64(e.Series)<<32,
	}
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

// decodeEntry leaves zero what an older version lacks.
func decodeEntry(stored []byte) Entry {
	var b [entrySize]byte
	copy(b[:], stored)
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(b[8*i:]) }
	return Entry{
		Key:      Key{word(0), word(1)},
		Size:     int64(word(2)),
		Modified: int64(word(3)),
		Hash:     word(4),
		Taken:    int64(word(5)),
		Source:   word(6),
		Plain:    word(7),
		Batch:    int64(word(8)),
		Stem:     uint32(word(9)),
		Series:   uint32(word(9) >> 32),
	}
}

// segment describes the entries of one object.
type segment struct {
	Sequence int64 `json:"sequence"`
	Entries  int64 `json:"entries"`
	// Bits is how many leading bits of a key choose its bucket.
	Bits int `json:"bits"`
	// Version is the object's format. Version 1 did not write it, nor the times.
	Version int `json:"version,omitempty"`
	// Oldest and Newest bound the times of the entries, in seconds since 1970.
	Oldest int64 `json:"oldest,omitempty"`
	Newest int64 `json:"newest,omitempty"`
}

func (s *segment) entrySize() int64 {
	switch {
	case s.Version < 2:
		return entrySizeV1
	case s.Version == 2:
		return entrySizeV2
	}
	return entrySize
}

// bitsFor returns how many leading bits cut so many keys into groups of at most about size.
func bitsFor(entries, size int64) int {
	return min(bits.Len64(uint64(entries/size)), maxBucketBits)
}

type trailer struct {
	Version int `json:"version"`
	// Table is the table's id, which is unknown to the commit that creates it.
	Table    string `json:"table"`
	Previous int64  `json:"previous"`
	// Segments make up the whole ledger, newest first, starting with this object's own.
	Segments []segment `json:"segments"`
}

func (t *trailer) appendTo(dst []byte) ([]byte, error) {
	text, err := json.Marshal(t)
	dst = append(dst, text...)
	dst = binary.LittleEndian.AppendUint32(dst, crc32.ChecksumIEEE(text))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(text)))
	return append(dst, magic...), err
}

func decodeTrailer(tail []byte) (t trailer, err error) {
	end := len(tail) - footerSize
	if end < 0 || !bytes.HasSuffix(tail, []byte(magic)) {
		return t, errDamaged
	}
	start := int64(end) - int64(binary.LittleEndian.Uint32(tail[end+4:]))
	if start < 0 || crc32.ChecksumIEEE(tail[start:end]) != binary.LittleEndian.Uint32(tail[end:]) {
		return t, errDamaged
	}
	err = json.Unmarshal(tail[start:end], &t)
	if t.Version > formatVersion {
		return t, fmt.Errorf("it has format version %d, which needs a newer desilt", t.Version)
	}
	for _, s := range t.Segments {
		if s.Bits < 0 || s.Bits > maxBucketBits || s.Entries < 0 {
			return t, errDamaged
		}
	}
	return t, err
}
