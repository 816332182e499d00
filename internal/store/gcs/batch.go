package gcs

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"slices"
)

// DeleteBatch takes a key as gone only if its own part of the reply says so.
func (b *bucket) DeleteBatch(ctx context.Context, keys []string) ([]string, error) {
	var body bytes.Buffer
	requests := multipart.NewWriter(&body)
	left := map[string]string{}
	for i, key := range keys {
		part, err := requests.CreatePart(
			textproto.MIMEHeader{"Content-Type": {"application/http"}, "Content-ID": {fmt.Sprintf("<%d>", i)}})
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(part, "DELETE /storage/v1/b/%s/o/%s HTTP/1.1\r\n\r\n", url.PathEscape(b.name), url.PathEscape(key))
		left[fmt.Sprintf("<response-%d>", i)] = key
	}
	if err := requests.Close(); err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"multipart/mixed; boundary=" + requests.Boundary()}}
	reply, err := b.send(ctx, http.MethodPost, b.origin+"/batch/storage/v1", header, body.Bytes())
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	_, parameters, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	replies := multipart.NewReader(reply.Body, parameters["boundary"])
	for {
		part, err := replies.NextPart()
		if err != nil {
			return slices.Collect(maps.Values(left)), nil
		}
		result, err := http.ReadResponse(bufio.NewReader(part), nil)
		if err == nil && (result.StatusCode/100 == 2 || result.StatusCode == http.StatusNotFound) {
			delete(left, part.Header.Get("Content-ID"))
		}
	}
}
