package deletes

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

const (
	vectorMagic = 1681511377
	// frameOverhead is the length before a stored vector and the checksum after it.
	frameOverhead = 8
	// smallestBucket is a 32-bit key and an empty 32-bit bitmap.
	smallestBucket = 12
)

// EncodeVector returns positions as a stored vector, with its length and checksum.
func EncodeVector(positions *roaring64.Bitmap) ([]byte, error) {
	bitmap, err := positions.ToBytes()
	if err != nil {
		return nil, err
	}
	body := append(binary.LittleEndian.AppendUint32(nil, vectorMagic), bitmap...)
	frame := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
	return binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(body)), nil
}

// unframe checks the length and checksum around a stored vector, and returns what they enclose.
func unframe(frame []byte) ([]byte, error) {
	if len(frame) < frameOverhead {
		return nil, fmt.Errorf("%d bytes are too few for a vector", len(frame))
	}
	body := frame[4 : len(frame)-4]
	checksum := frame[len(frame)-4:]
	if length := binary.BigEndian.Uint32(frame); int64(length) != int64(len(body)) {
		return nil, fmt.Errorf("it holds %d bytes where the table expects %d", length, len(body))
	}
	if crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(checksum) {
		return nil, errors.New("its checksum does not match")
	}
	return body, nil
}

// decodeVector reads a magic number and a portable 64-bit Roaring bitmap. It
// must hold count positions, all within a file of so many rows.
func decodeVector(data []byte, count, rows int64) (*roaring64.Bitmap, error) {
	if len(data) < 12 || binary.LittleEndian.Uint32(data) != vectorMagic {
		return nil, errors.New("it does not start with the magic number of a portable Roaring bitmap")
	}
	data = data[4:]
	// The library allocates for as many buckets as the bitmap claims.
	if buckets := binary.LittleEndian.Uint64(data); buckets > uint64(len(data)/smallestBucket) {
		return nil, fmt.Errorf("it claims %d bitmaps in %d bytes", buckets, len(data))
	}
	positions := roaring64.New()
	reader := bytes.NewReader(data)
	if _, err := positions.ReadFrom(reader); err != nil {
		return nil, err
	}
	if reader.Len() > 0 {
		return nil, fmt.Errorf("%d stray bytes follow its bitmap", reader.Len())
	}
	return checkedCopy(positions, uint64(count), uint64(rows))
}

// checkedCopy rebuilds a bitmap from its positions. The library trusts what it
// reads, and its own validation rejects valid bitmaps that other writers produce.
func checkedCopy(untrusted *roaring64.Bitmap, count, rows uint64) (positions *roaring64.Bitmap, err error) {
	defer func() {
		if recover() != nil {
			positions = nil
			err = errors.New("its bitmap is malformed")
		}
	}()
	positions = roaring64.New()
	var next uint64
	batch := make([]uint64, min(count, 1024)+1)
	iterator := untrusted.ManyIterator()
	for n := iterator.NextMany(batch); n > 0; n = iterator.NextMany(batch) {
		for _, position := range batch[:n] {
			if position < next {
				return nil, errors.New("its positions are out of order")
			}
			if position >= rows {
				return nil, fmt.Errorf("it deletes row %d of a file with %d rows", position, rows)
			}
			next = position + 1
		}
		positions.AddMany(batch[:n])
	}
	if found := positions.GetCardinality(); found != count {
		return nil, fmt.Errorf("it deletes %d rows where the table expects %d", found, count)
	}
	return positions, nil
}
