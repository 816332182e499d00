// Package record reads JSON, CSV and Parquet as one kind of record: a flat list of tokens.
package record

import (
	"fmt"
	"unicode/utf8"

	"github.com/desilt/desilt/internal/schema"
)

// Limits on one record.
const (
	MaxBytes = 64 << 20
	MaxDepth = 64
)

// Kind is what a token holds.
type Kind uint8

// The kinds of token. Those from Object on are followed by their members.
const (
	Null Kind = iota
	// Bool, Number and String come from JSON, which says what they are.
	Bool
	Number
	String
	// Cell is CSV text, which could be anything.
	Cell
	// Label is the value in a folder name such as month=01.
	Label
	// Typed is a Parquet value, in the form of schema.Type.Encode.
	Typed
	Object
	Array
	// Map has keys and values in turn.
	Map
	// Variant has its metadata and its value.
	Variant
	// LongArray is a JSON array with too many tokens to keep. It has no members, and Elements reads its Text.
	LongArray
)

// Token is a value. Its bytes are valid until the next record is read.
type Token struct {
	Kind Kind
	// Loose says that Key was typed by a person, who may write "Order ID" for order_id.
	Loose bool
	// End is the position of the first token after this one and its members.
	End int32
	// Key names a member of an object.
	Key []byte
	// Text is the value without quotes or escapes, or the JSON of an object or array.
	Text []byte
	// Type is set on every token from Parquet.
	Type *schema.Type
}

// Reader reads the records of one file.
type Reader interface {
	// Next returns a record, whose first token is an Object. It gives io.EOF at
	// the end, and a *Fault for what is wrong with the content.
	Next() ([]Token, error)
	// Span returns where the last record starts and ends, and after io.EOF the
	// length of the content, in bytes of text or rows of Parquet.
	Span() (start, end int64)
	// Origin returns the last record's line or row, from 1, and its text if it has any.
	Origin() (line int64, text []byte)
}

// Scope is how much of a file a Fault spoils.
type Scope uint8

// The scopes.
const (
	// OneRecord leaves the reader at the next record.
	OneRecord Scope = iota
	WholeFile
	// Undecided is input that is not wrong, but needs an option to say what it means.
	Undecided
)

// Fault is something wrong with the content of a file.
type Fault struct {
	Scope Scope
	// Cut is set if more bytes at the end of the file could put it right.
	Cut   bool
	Cause string
}

func (f *Fault) Error() string { return f.Cause }

// Faultf returns a Fault.
func Faultf(scope Scope, format string, args ...any) *Fault {
	return &Fault{Scope: scope, Cause: fmt.Sprintf(format, args...)}
}

// Quote spells text from a file for a message, briefly.
func Quote(text []byte) string {
	const most = 60
	if len(text) > most {
		// fmt would copy all the text before it cuts.
		start := text[:min(len(text), most*utf8.UTFMax)]
		return fmt.Sprintf("%.*q...", most, start)
	}
	return fmt.Sprintf("%q", text)
}

func notText() *Fault {
	return Faultf(OneRecord, "the text is not UTF-8; name the file's encoding, as in --encoding windows-1252")
}
