// Package gcs is the bucket of Google Cloud Storage, on Google's client for the JSON API.
package gcs

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

type bucket struct {
	name    string
	traits  object.Traits
	objects *storage.ObjectsService
	// client and origin serve the requests that objects has no call for: batches, and the parts of an upload.
	client *http.Client
	origin string
}

func (b *bucket) Traits() object.Traits { return b.traits }

// translate turns a refusal into an *object.Error.
func translate(err error) error {
	if errors.Is(err, object.ErrCredentials) {
		return object.NoCredentials(err)
	}
	refusal, ok := errors.AsType[*googleapi.Error](err)
	if !ok {
		return err
	}
	// The client leaves the reply to a failed download undecoded.
	decoded := googleapi.CheckResponseWithBody(&http.Response{StatusCode: refusal.Code}, []byte(refusal.Body))
	if detailed, ok := errors.AsType[*googleapi.Error](decoded); ok {
		refusal = detailed
	}
	return &object.Error{Status: refusal.Code, Message: refusal.Message}
}

func entryOf(o *storage.Object) (store.Entry, error) {
	entry := store.Entry{Path: o.Name, Size: int64(o.Size)}
	if o.Updated == "" {
		return entry, nil
	}
	var err error
	entry.Modified, err = time.Parse(time.RFC3339, o.Updated)
	return entry, err
}

func (b *bucket) List(ctx context.Context, query object.Query) (object.Page, error) {
	call := b.objects.List(b.name).Prefix(query.Prefix).Fields("items(name,size,updated),prefixes,nextPageToken")
	if !query.Deep {
		call.Delimiter("/")
	}
	if query.After != "" {
		call.StartOffset(query.After)
	}
	if query.Token != "" {
		call.PageToken(query.Token)
	}
	reply, err := call.Context(ctx).Do()
	err = translate(err)
	if errors.Is(err, fs.ErrNotExist) {
		return object.Page{}, &object.Error{Status: http.StatusNotFound, Code: object.NoSuchBucket}
	}
	if err != nil {
		return object.Page{}, err
	}
	page := object.Page{Next: reply.NextPageToken}
	for _, item := range reply.Items {
		entry, err := entryOf(item)
		if err != nil {
			return object.Page{}, err
		}
		page.Entries = append(page.Entries, entry)
	}
	for _, prefix := range reply.Prefixes {
		page.Entries = append(page.Entries, store.Entry{Path: prefix, Dir: true})
	}
	return page, nil
}

func (b *bucket) Stat(ctx context.Context, key string) (store.Entry, error) {
	found, err := b.objects.Get(b.name, key).Context(ctx).Do()
	if err != nil {
		return store.Entry{}, translate(err)
	}
	return entryOf(found)
}

func (b *bucket) Get(ctx context.Context, key string, offset, length int64) (object.Body, error) {
	call := b.objects.Get(b.name, key).Context(ctx)
	if span := object.Range(offset, length); span != "" {
		call.Header().Set("Range", span)
	}
	reply, err := call.Download()
	if err != nil {
		return object.Body{}, translate(err)
	}
	return object.Body{
		ReadCloser: reply.Body,
		Tag:        reply.Header.Get("X-Goog-Generation"),
		Ranged:     reply.StatusCode == http.StatusPartialContent,
	}, nil
}

// Copy takes several requests for a large object.
func (b *bucket) Copy(ctx context.Context, from, to string) error {
	call := b.objects.Rewrite(b.name, from, b.name, to, &storage.Object{}).Context(ctx)
	for {
		progress, err := call.Do()
		if err != nil || progress.Done {
			return translate(err)
		}
		call.RewriteToken(progress.RewriteToken)
	}
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	return translate(b.objects.Delete(b.name, key).Context(ctx).Do())
}
