package delta

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/desilt/desilt/internal/table"
)

const (
	z85Digits     = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	z85UUIDLength = 20
	// vectorFraming is the length before a stored vector and the checksum after it.
	vectorFraming = 8
)

var errZ85 = errors.New("it is not Z85 text")

// vector says where a deletion vector is.
type vector struct {
	StorageType  string `json:"storageType"`
	PathOrInline string `json:"pathOrInlineDv"`
	Offset       *int64 `json:"offset,omitempty"`
	SizeInBytes  int64  `json:"sizeInBytes"`
	Cardinality  int64  `json:"cardinality"`
}

func (v *vector) id() string {
	if v.Offset == nil {
		return v.StorageType + v.PathOrInline
	}
	return v.StorageType + v.PathOrInline + "@" + strconv.FormatInt(*v.Offset, 10)
}

// vectorFile returns the name of the file that holds a vector, or nothing for an inline one.
func (t *Table) vectorFile(v *vector) (string, error) {
	switch v.StorageType {
	case "i":
		return "", nil
	case "p":
		return t.nameOf(v.PathOrInline), nil
	case "u":
		cut := len(v.PathOrInline) - z85UUIDLength
		if cut < 0 {
			return "", errors.New("its UUID is too short")
		}
		id, err := decodeZ85(v.PathOrInline[cut:])
		if err != nil {
			return "", err
		}
		return path.Join(v.PathOrInline[:cut], "deletion_vector_"+uuid.UUID(id).String()+".bin"), nil
	}
	return "", fmt.Errorf("its storage type %q is unknown", v.StorageType)
}

func (t *Table) deleteOf(v *vector) (table.Delete, error) {
	d := table.Delete{Kind: table.DeletionVector, Rows: v.Cardinality}
	name, err := t.vectorFile(v)
	switch {
	case err != nil:
		return d, err
	case v.SizeInBytes <= 0 || v.SizeInBytes > math.MaxInt32 || v.Cardinality < 0:
		return d, errors.New("its size is out of range")
	case name != "":
		d.Path = t.pathOf(name)
		d.Size = v.SizeInBytes + vectorFraming
		if v.Offset != nil {
			d.Offset = *v.Offset
		}
		return d, nil
	}
	d.Inline, err = decodeZ85(v.PathOrInline)
	if err != nil {
		return d, err
	}
	if int64(len(d.Inline)) < v.SizeInBytes {
		return d, errors.New("it is shorter than its stated size")
	}
	d.Inline = d.Inline[:v.SizeInBytes]
	return d, nil
}

func (t *Table) badVector(a *fileAction, cause error) error {
	return fmt.Errorf(
		"the log of %s gives %s a deletion vector that cannot be read (%w); restore the table to an earlier version",
		t.location, a.path, cause)
}

func decodeZ85(text string) ([]byte, error) {
	if len(text)%5 != 0 {
		return nil, errZ85
	}
	data := make([]byte, 0, len(text)/5*4)
	for ; text != ""; text = text[5:] {
		var word uint64
		for i := range 5 {
			digit := strings.IndexByte(z85Digits, text[i])
			word = word*85 + uint64(digit)
			if digit < 0 || word > math.MaxUint32 {
				return nil, errZ85
			}
		}
		data = binary.BigEndian.AppendUint32(data, uint32(word))
	}
	return data, nil
}

// encodeZ85 spells data whose length is a multiple of four.
func encodeZ85(data []byte) string {
	var text []byte
	for ; len(data) > 0; data = data[4:] {
		word := binary.BigEndian.Uint32(data)
		var digits [5]byte
		for i := len(digits) - 1; i >= 0; i-- {
			digits[i] = z85Digits[word%85]
			word /= 85
		}
		text = append(text, digits[:]...)
	}
	return string(text)
}
