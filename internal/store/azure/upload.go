package azure

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"

	"github.com/desilt/desilt/internal/store/object"
)

func (b *bucket) Put(ctx context.Context, key string, data *io.SectionReader, ifAbsent bool) error {
	var options blockblob.UploadOptions
	if ifAbsent {
		options.AccessConditions = &blob.AccessConditions{
			ModifiedAccessConditions: &blob.ModifiedAccessConditions{IfNoneMatch: new(azcore.ETagAny)},
		}
	}
	_, err := b.client.NewBlockBlobClient(key).Upload(ctx, streaming.NopCloser(data), &options)
	return translate(err)
}

type upload struct {
	client *blockblob.Client
	// mark keeps these blocks apart from those of another upload to the same blob.
	mark string
}

func (b *bucket) StartUpload(_ context.Context, key string) (object.Upload, error) {
	return upload{b.client.NewBlockBlobClient(key), rand.Text()}, nil
}

func (u upload) blockID(index int) string {
	return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%07d", u.mark, index))
}

func (u upload) Part(ctx context.Context, index int, data []byte, _ bool) error {
	_, err := u.client.StageBlock(ctx, u.blockID(index), streaming.NopCloser(bytes.NewReader(data)), nil)
	return translate(err)
}

func (u upload) Complete(ctx context.Context, parts int) error {
	ids := make([]string, parts)
	for index := range ids {
		ids[index] = u.blockID(index)
	}
	_, err := u.client.CommitBlockList(ctx, ids, nil)
	return translate(err)
}

// Abort has no request to send: the service drops uncommitted blocks after a week.
func (upload) Abort(context.Context) error { return nil }
