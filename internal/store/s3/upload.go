package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"io/fs"
	"sync"

	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/desilt/desilt/internal/store/object"
)

// uploadMark is metadata by which an upload recognises its object after a lost reply.
const uploadMark = "desilt-upload"

// hashOnce drops the payload's SHA-256, since the signature covers its Content-MD5.
var hashOnce = s3.WithAPIOptions(signer.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)

func contentMD5(data io.Reader) (*string, error) {
	hash := md5.New()
	_, err := io.Copy(hash, data)
	return new(base64.StdEncoding.EncodeToString(hash.Sum(nil))), err
}

func (b *bucket) Put(ctx context.Context, key string, data *io.SectionReader, ifAbsent bool) error {
	digest, err := contentMD5(io.NewSectionReader(data.Outer()))
	if err != nil {
		return err
	}
	request := &s3.PutObjectInput{
		Bucket:               b.name,
		Key:                  &key,
		Body:                 data,
		ContentMD5:           digest,
		ServerSideEncryption: b.encryption,
		SSEKMSKeyId:          b.kmsKey,
	}
	if ifAbsent {
		request.IfNoneMatch = new("*")
	}
	_, err = b.client.Load().PutObject(ctx, request, hashOnce)
	return b.translate(err)
}

type upload struct {
	*bucket
	key, id *string
	mark    string
	// etags holds each part's ETag by its index.
	etags sync.Map
}

func (b *bucket) StartUpload(ctx context.Context, key string) (object.Upload, error) {
	mark := rand.Text()
	reply, err := b.client.Load().CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket:               b.name,
		Key:                  &key,
		Metadata:             map[string]string{uploadMark: mark},
		ServerSideEncryption: b.encryption,
		SSEKMSKeyId:          b.kmsKey,
	})
	if err != nil {
		return nil, b.translate(err)
	}
	return &upload{bucket: b, key: &key, id: reply.UploadId, mark: mark}, nil
}

func (u *upload) Part(ctx context.Context, index int, data []byte, _ bool) error {
	digest, err := contentMD5(bytes.NewReader(data))
	if err != nil {
		return err
	}
	reply, err := u.client.Load().UploadPart(ctx, &s3.UploadPartInput{
		Bucket:     u.name,
		Key:        u.key,
		UploadId:   u.id,
		PartNumber: new(int32(index + 1)),
		Body:       bytes.NewReader(data),
		ContentMD5: digest,
	}, hashOnce)
	if err == nil {
		u.etags.Store(index, reply.ETag)
	}
	return u.translate(err)
}

func (u *upload) Complete(ctx context.Context, parts int) error {
	var list types.CompletedMultipartUpload
	for index := range parts {
		tag, _ := u.etags.Load(index)
		list.Parts = append(list.Parts, types.CompletedPart{PartNumber: new(int32(index + 1)), ETag: tag.(*string)})
	}
	_, err := u.client.Load().CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: u.name, Key: u.key, UploadId: u.id, MultipartUpload: &list,
	})
	err = u.translate(err)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	found, headErr := u.client.Load().HeadObject(ctx, &s3.HeadObjectInput{Bucket: u.name, Key: u.key})
	if headErr != nil {
		return u.translate(headErr)
	}
	if found.Metadata[uploadMark] != u.mark {
		return err
	}
	return nil
}

func (u *upload) Abort(ctx context.Context) error {
	request := &s3.AbortMultipartUploadInput{Bucket: u.name, Key: u.key, UploadId: u.id}
	_, err := u.client.Load().AbortMultipartUpload(ctx, request)
	return u.translate(err)
}
