package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"hash/crc32"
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

// hashOnce drops the payload's SHA-256, since the signature covers its checksum.
var hashOnce = s3.WithAPIOptions(signer.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)

// checksum has one field set. Directory buckets reject Content-MD5, and many compatible stores know nothing else.
type checksum struct{ md5, crc32 *string }

func (b *bucket) checksumOf(data io.Reader) (checksum, error) {
	digest := md5.New()
	if b.directory {
		digest = crc32.NewIEEE()
	}
	_, err := io.Copy(digest, data)
	encoded := base64.StdEncoding.EncodeToString(digest.Sum(nil))
	if b.directory {
		return checksum{crc32: &encoded}, err
	}
	return checksum{md5: &encoded}, err
}

func (b *bucket) Put(ctx context.Context, key string, data *io.SectionReader, ifAbsent bool) error {
	sum, err := b.checksumOf(io.NewSectionReader(data.Outer()))
	if err != nil {
		return err
	}
	request := &s3.PutObjectInput{Bucket: b.name, Key: &key, Body: data, ContentMD5: sum.md5, ChecksumCRC32: sum.crc32}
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
	// sent holds each types.CompletedPart by its index.
	sent sync.Map
}

func (b *bucket) StartUpload(ctx context.Context, key string) (object.Upload, error) {
	mark := rand.Text()
	request := &s3.CreateMultipartUploadInput{Bucket: b.name, Key: &key, Metadata: map[string]string{uploadMark: mark}}
	if b.directory {
		request.ChecksumAlgorithm = types.ChecksumAlgorithmCrc32
	}
	reply, err := b.client.Load().CreateMultipartUpload(ctx, request)
	if err != nil {
		return nil, b.translate(err)
	}
	return &upload{bucket: b, key: &key, id: reply.UploadId, mark: mark}, nil
}

func (u *upload) Part(ctx context.Context, index int, data []byte, _ bool) error {
	sum, err := u.checksumOf(bytes.NewReader(data))
	if err != nil {
		return err
	}
	number := new(int32(index + 1))
	reply, err := u.client.Load().UploadPart(ctx, &s3.UploadPartInput{
		Bucket:        u.name,
		Key:           u.key,
		UploadId:      u.id,
		PartNumber:    number,
		Body:          bytes.NewReader(data),
		ContentMD5:    sum.md5,
		ChecksumCRC32: sum.crc32,
	}, hashOnce)
	if err == nil {
		u.sent.Store(index, types.CompletedPart{PartNumber: number, ETag: reply.ETag, ChecksumCRC32: sum.crc32})
	}
	return u.translate(err)
}

func (u *upload) Complete(ctx context.Context, parts int) error {
	var list types.CompletedMultipartUpload
	for index := range parts {
		part, _ := u.sent.Load(index)
		list.Parts = append(list.Parts, part.(types.CompletedPart))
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
