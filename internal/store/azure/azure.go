// Package azure speaks to Azure Blob Storage, ADLS Gen2 and OneLake, all through the Blob API.
package azure

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

type bucket struct {
	client *container.Client
	traits object.Traits
}

func (b *bucket) Traits() object.Traits { return b.traits }

// translate turns a refusal into an *object.Error. It drops the SDK's text, which quotes the request.
func translate(err error) error {
	refusal, ok := errors.AsType[*azcore.ResponseError](err)
	switch {
	case !ok:
		return err
	case bloberror.HasCode(err, bloberror.ContainerNotFound):
		return &object.Error{Status: refusal.StatusCode, Code: object.NoSuchBucket}
	}
	return &object.Error{Status: refusal.StatusCode, Code: refusal.ErrorCode}
}

// value returns what p points to, or the zero value for nil.
func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}

// isFolder recognises the empty blobs that stand for folders in a hierarchical namespace.
func isFolder(metadata map[string]*string) bool {
	for key, text := range metadata {
		if strings.EqualFold(key, "hdi_isfolder") && strings.EqualFold(value(text), "true") {
			return true
		}
	}
	return false
}

func (b *bucket) List(ctx context.Context, query object.Query) (object.Page, error) {
	var marker *string
	if query.Token != "" {
		marker = &query.Token
	}
	include := container.ListBlobsInclude{Metadata: true}
	if query.Deep {
		options := &container.ListBlobsFlatOptions{Prefix: &query.Prefix, Marker: marker, Include: include}
		reply, err := b.client.NewListBlobsFlatPager(options).NextPage(ctx)
		return pageOf(value(reply.Segment).BlobItems, nil, reply.NextMarker), translate(err)
	}
	options := &container.ListBlobsHierarchyOptions{Prefix: &query.Prefix, Marker: marker, Include: include}
	reply, err := b.client.NewListBlobsHierarchyPager("/", options).NextPage(ctx)
	return pageOf(value(reply.Segment).BlobItems, value(reply.Segment).BlobPrefixes, reply.NextMarker), translate(err)
}

func pageOf(blobs []*container.BlobItem, folders []*container.BlobPrefix, next *string) object.Page {
	page := object.Page{Next: value(next)}
	for _, item := range blobs {
		if isFolder(item.Metadata) {
			continue
		}
		properties := value(item.Properties)
		page.Entries = append(page.Entries, store.Entry{
			Path:     value(item.Name),
			Size:     value(properties.ContentLength),
			Modified: value(properties.LastModified),
		})
	}
	for _, folder := range folders {
		page.Entries = append(page.Entries, store.Entry{Path: value(folder.Name), Dir: true})
	}
	return page
}

func (b *bucket) Stat(ctx context.Context, key string) (store.Entry, error) {
	reply, err := b.client.NewBlobClient(key).GetProperties(ctx, nil)
	return store.Entry{
		Size:     value(reply.ContentLength),
		Modified: value(reply.LastModified),
		Dir:      isFolder(reply.Metadata),
	}, translate(err)
}

func (b *bucket) Get(ctx context.Context, key string, offset, length int64) (object.Body, error) {
	reply, err := b.client.NewBlobClient(key).
		DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset, Count: length}})
	return object.Body{
		ReadCloser: reply.Body,
		Tag:        string(value(reply.ETag)),
		Ranged:     reply.ContentRange != nil,
	}, translate(err)
}

// Copy waits for the service, which may copy in the background.
func (b *bucket) Copy(ctx context.Context, from, to string) error {
	target := b.client.NewBlobClient(to)
	started, err := target.StartCopyFromURL(ctx, b.client.NewBlobClient(from).URL(), nil)
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok && refusal.StatusCode == http.StatusBadRequest {
		return errors.ErrUnsupported
	}
	status := value(started.CopyStatus)
	for err == nil && status == blob.CopyStatusTypePending {
		time.Sleep(200 * time.Millisecond)
		var progress blob.GetPropertiesResponse
		progress, err = target.GetProperties(ctx, nil)
		status = value(progress.CopyStatus)
	}
	if err == nil && status != blob.CopyStatusTypeSuccess {
		return errors.ErrUnsupported
	}
	return translate(err)
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	_, err := b.client.NewBlobClient(key).Delete(ctx, nil)
	return translate(err)
}

// DeleteBatch takes a key as gone only if its own part of the reply says so.
func (b *bucket) DeleteBatch(ctx context.Context, keys []string) ([]string, error) {
	batch, err := b.client.NewBatchBuilder()
	for i := 0; i < len(keys) && err == nil; i++ {
		err = batch.Delete(keys[i], nil)
	}
	if err != nil {
		return keys, nil
	}
	reply, err := b.client.SubmitBatch(ctx, batch, nil)
	if _, refused := errors.AsType[*azcore.ResponseError](err); refused {
		return nil, translate(err)
	}
	gone := map[string]bool{}
	for _, result := range reply.Responses {
		if i := value(result.ContentID); result.ContentID != nil && i >= 0 && i < len(keys) {
			gone[keys[i]] = result.Error == nil || errors.Is(translate(result.Error), fs.ErrNotExist)
		}
	}
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return gone[key] }), nil
}
