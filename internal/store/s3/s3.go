// Package s3 is the bucket of Amazon S3 and of S3-compatible stores.
package s3

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/desilt/desilt/internal/store"
	"github.com/desilt/desilt/internal/store/object"
)

type bucket struct {
	name   *string
	traits object.Traits
	// directory is set for a directory bucket, as S3 Express One Zone has.
	directory bool
	mayDelete bool
	// client is replaced when the service names the bucket's true region.
	client atomic.Pointer[s3.Client]
}

// Open sends no request.
func Open(ctx context.Context, name string, settings object.Settings) (object.Bucket, error) {
	if err := checkSigning(settings); err != nil {
		return nil, err
	}
	headers, err := newProtection(settings)
	if err != nil {
		return nil, err
	}
	cfg, err := Config(ctx, settings)
	if err != nil {
		return nil, err
	}
	b := &bucket{
		name:      &name,
		traits:    object.Traits{Endpoint: "s3.amazonaws.com", Credentials: credentialSources, DeleteBatch: 1000},
		directory: strings.HasSuffix(name, "--x-s3"),
		mayDelete: deletesEnabled(settings),
	}
	b.client.Store(s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Retryer = aws.NopRetryer{}
		o.APIOptions = append(o.APIOptions, headers.apply)
		// Many compatible stores reject the SDK's trailing checksums. All of them check Content-MD5.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.ContinueHeaderThresholdBytes = -1
		var endpoint *url.URL
		endpoint, err = customEndpoint(settings, o.BaseEndpoint)
		if endpoint != nil {
			o.BaseEndpoint = new(endpoint.String())
			o.UsePathStyle = usesPathStyle(settings)
			o.Credentials = credentialsFor(endpoint, settings, o.Credentials)
			b.traits.Endpoint = endpoint.Host
			b.traits.MayIgnoreConditions = true
		}
	}))
	return b, err
}

func usesPathStyle(settings object.Settings) bool {
	byHostName := settings.On("AWS_VIRTUAL_HOSTED_STYLE_REQUEST", "s3.force-virtual-addressing") ||
		strings.EqualFold(settings.Given("s3.path-style-access"), "false")
	return !byHostName
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (b *bucket) Traits() object.Traits { return b.traits }

// translate turns a refusal into an *object.Error.
func (b *bucket) translate(err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, object.ErrCredentials) {
		return errors.Unwrap(err)
	}
	reply, answered := errors.AsType[*smithyhttp.ResponseError](err)
	api, refused := errors.AsType[smithy.APIError](err)
	if !answered || !refused && reply.HTTPStatusCode() < 300 {
		return err
	}
	refusal := &object.Error{Status: reply.HTTPStatusCode()}
	if refused {
		refusal.Code = api.ErrorCode()
		refusal.Message = api.ErrorMessage()
	}
	misdirected := refusal.Status/100 == 3 || refusal.Status == 400
	region := reply.Response.Header.Get("X-Amz-Bucket-Region")
	signedForRegion := func() bool {
		return strings.Contains(reply.Response.Request.Header.Get("Authorization"), "/"+region+"/")
	}
	if misdirected && region != "" && !signedForRegion() {
		b.client.Store(s3.New(b.client.Load().Options(), func(o *s3.Options) { o.Region = region }))
		refusal.Again = true
	}
	return refusal
}

func (b *bucket) List(ctx context.Context, query object.Query) (page object.Page, _ error) {
	request := &s3.ListObjectsV2Input{Bucket: b.name, Prefix: &query.Prefix, ContinuationToken: optional(query.Token)}
	if !query.Deep {
		request.Delimiter = new("/")
	}
	// Directory buckets list in no order, and reject a starting point.
	if query.Token == "" && !b.directory {
		request.StartAfter = optional(query.After)
	}
	reply, err := b.client.Load().ListObjectsV2(ctx, request)
	if err != nil {
		return page, b.translate(err)
	}
	for _, o := range reply.Contents {
		page.Entries = append(page.Entries,
			store.Entry{Path: aws.ToString(o.Key), Size: aws.ToInt64(o.Size), Modified: aws.ToTime(o.LastModified)})
	}
	for _, folder := range reply.CommonPrefixes {
		page.Entries = append(page.Entries, store.Entry{Path: aws.ToString(folder.Prefix), Dir: true})
	}
	page.Next = aws.ToString(reply.NextContinuationToken)
	if reply.IsTruncated == nil || *reply.IsTruncated && page.Next == "" {
		return page, store.Mark(errors.New("the reply is no complete S3 listing; check the endpoint"),
			errors.ErrUnsupported)
	}
	return page, nil
}

func (b *bucket) Stat(ctx context.Context, key string) (store.Entry, error) {
	reply, err := b.client.Load().HeadObject(ctx, &s3.HeadObjectInput{Bucket: b.name, Key: &key})
	if err != nil {
		return store.Entry{}, b.translate(err)
	}
	return store.Entry{Size: aws.ToInt64(reply.ContentLength), Modified: aws.ToTime(reply.LastModified)}, nil
}

func (b *bucket) Get(ctx context.Context, key string, offset, length int64) (object.Body, error) {
	request := &s3.GetObjectInput{Bucket: b.name, Key: &key, Range: optional(object.Range(offset, length))}
	reply, err := b.client.Load().GetObject(ctx, request)
	if err != nil {
		return object.Body{}, b.translate(err)
	}
	return object.Body{ReadCloser: reply.Body, Tag: aws.ToString(reply.ETag), Ranged: reply.ContentRange != nil}, nil
}

func (b *bucket) Copy(ctx context.Context, from, to string) error {
	source := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(*b.name + "/" + from))
	_, err := b.client.Load().CopyObject(ctx, &s3.CopyObjectInput{Bucket: b.name, Key: &to, CopySource: &source})
	err = b.translate(err)
	if refusal, ok := errors.AsType[*object.Error](err); ok && refusal.Status == 400 && !refusal.Again {
		return errors.ErrUnsupported // S3 does not copy an object over 5 GB in one request.
	}
	return err
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	if !b.mayDelete {
		return errDeletesDisabled
	}
	_, err := b.client.Load().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: b.name, Key: &key})
	return b.translate(err)
}

func (b *bucket) DeleteBatch(ctx context.Context, keys []string) (left []string, _ error) {
	if !b.mayDelete {
		return nil, errDeletesDisabled
	}
	batch := &types.Delete{Quiet: new(true)}
	for _, key := range keys {
		batch.Objects = append(batch.Objects, types.ObjectIdentifier{Key: &key})
	}
	reply, err := b.client.Load().DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: b.name, Delete: batch})
	if err != nil {
		return nil, b.translate(err)
	}
	for _, failed := range reply.Errors {
		left = append(left, aws.ToString(failed.Key))
	}
	return left, nil
}
