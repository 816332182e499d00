// Package object makes a store of any vendor's bucket. It holds what is common
// to them all: retries, request counts, parallel listing, uploads in parts and bulk deletes.
package object

import (
	"context"
	"io"

	"github.com/desilt/desilt/internal/store"
)

// Bucket speaks one vendor's protocol. It never retries, and it reports each
// refusal by the service as an *Error. Keys have no leading slash.
type Bucket interface {
	Traits() Traits
	List(ctx context.Context, query Query) (Page, error)
	// Stat leaves Path empty.
	Stat(ctx context.Context, key string) (store.Entry, error)
	// Get reads length bytes from offset, or all the rest if length is 0.
	Get(ctx context.Context, key string, offset, length int64) (Body, error)
	Put(ctx context.Context, key string, data *io.SectionReader, ifAbsent bool) error
	StartUpload(ctx context.Context, key string) (Upload, error)
	// Copy may return errors.ErrUnsupported.
	Copy(ctx context.Context, from, to string) error
	Delete(ctx context.Context, key string) error
	// DeleteBatch returns the keys that may remain.
	DeleteBatch(ctx context.Context, keys []string) ([]string, error)
}

// Traits are what differs between vendors.
type Traits struct {
	// Endpoint is the host that messages name.
	Endpoint string
	// Credentials says where the credentials come from, for a message.
	Credentials string
	DeleteBatch int
	// PartsInOrder means that a part must arrive before the next is sent.
	PartsInOrder bool
	// MayIgnoreConditions means that the service is not the vendor's own, and so must prove that it honours ifAbsent.
	MayIgnoreConditions bool
}

// Query asks for one page of keys.
type Query struct {
	Prefix string
	// After is a key that the page may start after.
	After string
	Token string
	// Deep lists every key, and no folders.
	Deep bool
}

// Page holds entries whose Path is a key. A folder's ends with a slash.
type Page struct {
	Entries []store.Entry
	// Next is the token of the next page, if there is one.
	Next string
}

// Body is the reply to Get.
type Body struct {
	io.ReadCloser
	// Tag changes when the object does.
	Tag string
	// Ranged is set if the service took notice of the range.
	Ranged bool
}

// Upload builds an object from parts of PartSize bytes, of which the last may be shorter.
// Each call may be repeated.
type Upload interface {
	// Part sends the part with this index, from 0.
	Part(ctx context.Context, index int, data []byte, last bool) error
	Complete(ctx context.Context, parts int) error
	Abort(ctx context.Context) error
}
