package gcs

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"

	"google.golang.org/api/googleapi"
	"google.golang.org/api/storage/v1"

	"github.com/desilt/desilt/internal/store/object"
)

// statusResume answers each part of an upload but the last.
const statusResume = http.StatusPermanentRedirect

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func encodeCRC(sum uint32) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint32(nil, sum))
}

func (b *bucket) Put(ctx context.Context, key string, data *io.SectionReader, ifAbsent bool) error {
	hash := crc32.New(castagnoli)
	if _, err := io.Copy(hash, io.NewSectionReader(data.Outer())); err != nil {
		return err
	}
	described := &storage.Object{Name: key, Crc32c: encodeCRC(hash.Sum32())}
	call := b.objects.Insert(b.name, described).Name(key).Context(ctx)
	// A chunk size of 0 makes it one request, which the client does not repeat.
	call.Media(data, googleapi.ChunkSize(0), googleapi.ContentType("application/octet-stream"))
	if ifAbsent {
		call.IfGenerationMatch(0)
	}
	_, err := call.Do()
	return translate(err)
}

// upload is a resumable upload. The service ignores bytes that it already has, so a part may be resent.
type upload struct {
	*bucket
	key, session string
	// crc covers the parts that have arrived.
	crc uint32
}

func (b *bucket) StartUpload(ctx context.Context, key string) (object.Upload, error) {
	query := url.Values{"uploadType": {"resumable"}, "name": {key}}
	target := b.origin + "/upload/storage/v1/b/" + url.PathEscape(b.name) + "/o?" + query.Encode()
	reply, err := b.send(ctx, http.MethodPost, target, nil, nil)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	session, err := reply.Location()
	if err != nil {
		return nil, err
	}
	return &upload{bucket: b, key: key, session: b.origin + session.RequestURI()}, nil
}

func (u *upload) Part(ctx context.Context, index int, data []byte, last bool) error {
	start := int64(index) * object.PartSize
	end := start + int64(len(data))
	total := "*"
	crc := crc32.Update(u.crc, castagnoli, data)
	header := http.Header{}
	if last {
		total = strconv.FormatInt(end, 10)
		header.Set("X-Goog-Hash", "crc32c="+encodeCRC(crc))
	}
	header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%s", start, end-1, total))
	reply, err := u.send(ctx, http.MethodPut, u.session, header, data)
	switch {
	case last && errors.Is(err, fs.ErrNotExist):
		// An earlier attempt, whose reply was lost, may have ended the session. Complete checks the object.
	case err != nil:
		return err
	case reply.StatusCode == statusResume && (last || reply.Header.Get("Range") != fmt.Sprintf("bytes=0-%d", end-1)):
		reply.Body.Close()
		return errors.New("the service kept only some of a part")
	default:
		drain(reply)
	}
	u.crc = crc
	return nil
}

// Complete checks the object that the last part has made.
func (u *upload) Complete(ctx context.Context, _ int) error {
	made, err := u.objects.Get(u.name, u.key).Context(ctx).Do()
	if err != nil {
		return translate(err)
	}
	if made.Crc32c != encodeCRC(u.crc) {
		return &object.Error{
			Status:  http.StatusBadRequest,
			Code:    "ChecksumMismatch",
			Message: "the stored object differs from what was sent",
		}
	}
	return nil
}

func (u *upload) Abort(ctx context.Context) error {
	reply, err := u.send(ctx, http.MethodDelete, u.session, nil, nil)
	if err == nil {
		drain(reply)
	}
	return err
}
