// Package gcs speaks the JSON API of Google Cloud Storage.
package gcs

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

type bucket struct {
	name, origin string
	traits       object.Traits
	client       *http.Client
	// tokens is nil for anonymous access.
	tokens oauth2.TokenSource
}

type resource struct {
	Name    string    `json:"name"`
	Size    int64     `json:"size,string"`
	Updated time.Time `json:"updated"`
	CRC32C  string    `json:"crc32c"`
}

func (r resource) entry() store.Entry {
	return store.Entry{Path: r.Name, Size: r.Size, Modified: r.Updated}
}

func (b *bucket) Traits() object.Traits { return b.traits }

func (b *bucket) objects() string { return "/b/" + url.PathEscape(b.name) + "/o" }

func (b *bucket) object(key string) string { return b.objects() + "/" + url.PathEscape(key) }

func (b *bucket) api(path string) string { return b.origin + "/storage/v1" + path }

// send returns a reply that the caller must close. Body may be nil.
func (b *bucket) send(
	ctx context.Context, method, target string, header http.Header, body *io.SectionReader,
) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, target, nil)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header
	}
	if body != nil && body.Size() > 0 {
		request.Body = io.NopCloser(body)
		request.ContentLength = body.Size()
	}
	if b.tokens != nil {
		token, err := b.tokens.Token()
		if err != nil {
			return nil, object.NoCredentials(err)
		}
		token.SetAuthHeader(request)
	}
	reply, err := b.client.Do(request)
	if err != nil || reply.StatusCode < 300 {
		return reply, err
	}
	// An upload's "go on" shares its status with a redirect, which has stored nothing.
	if reply.StatusCode == statusResume && reply.Header.Get("Location") == "" {
		return reply, nil
	}
	defer reply.Body.Close()
	refusal := &object.Error{Status: reply.StatusCode}
	if detail, ok := errors.AsType[*googleapi.Error](googleapi.CheckResponse(reply)); ok {
		refusal.Message = detail.Message
	}
	return nil, refusal
}

// call sends a request without a body, and decodes the reply into result unless that is nil.
func (b *bucket) call(ctx context.Context, method, target string, result any) error {
	reply, err := b.send(ctx, method, target, nil, nil)
	if err != nil {
		return err
	}
	return finish(reply, result)
}

func finish(reply *http.Response, result any) error {
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(data, result)
}

func (b *bucket) List(ctx context.Context, query object.Query) (page object.Page, _ error) {
	values := url.Values{"prefix": {query.Prefix}, "fields": {"items(name,size,updated),prefixes,nextPageToken"}}
	if !query.Deep {
		values.Set("delimiter", "/")
	}
	if query.After != "" {
		values.Set("startOffset", query.After)
	}
	if query.Token != "" {
		values.Set("pageToken", query.Token)
	}
	var reply struct {
		Items         []resource
		Prefixes      []string
		NextPageToken string
	}
	err := b.call(ctx, http.MethodGet, b.api(b.objects())+"?"+values.Encode(), &reply)
	if errors.Is(err, fs.ErrNotExist) {
		return page, &object.Error{Status: http.StatusNotFound, Code: object.NoSuchBucket}
	}
	for _, item := range reply.Items {
		page.Entries = append(page.Entries, item.entry())
	}
	for _, prefix := range reply.Prefixes {
		page.Entries = append(page.Entries, store.Entry{Path: prefix, Dir: true})
	}
	page.Next = reply.NextPageToken
	return page, err
}

func (b *bucket) Stat(ctx context.Context, key string) (store.Entry, error) {
	var found resource
	err := b.call(ctx, http.MethodGet, b.api(b.object(key)), &found)
	return found.entry(), err
}

func (b *bucket) Get(ctx context.Context, key string, offset, length int64) (object.Body, error) {
	// Asking for gzip stops the service from unpacking an object that is stored so.
	header := http.Header{"Accept-Encoding": {"gzip"}}
	if span := object.Range(offset, length); span != "" {
		header.Set("Range", span)
	}
	reply, err := b.send(ctx, http.MethodGet, b.api(b.object(key))+"?alt=media", header, nil)
	if err != nil {
		return object.Body{}, err
	}
	return object.Body{
		ReadCloser: reply.Body,
		Tag:        reply.Header.Get("X-Goog-Generation"),
		Ranged:     reply.StatusCode == http.StatusPartialContent,
	}, nil
}

func (b *bucket) Copy(ctx context.Context, from, to string) error {
	target := b.api(b.object(from) + "/rewriteTo" + b.object(to))
	for next := target; ; {
		var progress struct {
			Done         bool
			RewriteToken string
		}
		if err := b.call(ctx, http.MethodPost, next, &progress); err != nil || progress.Done {
			return err
		}
		next = target + "?rewriteToken=" + url.QueryEscape(progress.RewriteToken)
	}
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	return b.call(ctx, http.MethodDelete, b.api(b.object(key)), nil)
}
