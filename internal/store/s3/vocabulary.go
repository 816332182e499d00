package s3

import (
	"regexp"
	"strings"
	"sync"

	"github.com/desilt/desilt/internal/store/object"
)

// Vocabulary sorts the settings that are meant for S3.
var Vocabulary = object.Vocabulary{
	Own: []string{"s3.*", "client.*", "aws_*", "fs.s3a.*", "server_side_encryption", "sse_*", "request_payer"},
	Known: []string{
		"aws_access_key_id", "aws_secret_access_key", "aws_session_token", "aws_profile", "aws_skip_signature",
		"aws_region*", "aws_default_region", "aws_endpoint", "aws_endpoint_url", "aws_endpoint_url_s3",
		"aws_endpoint_url_dynamodb", "aws_allow_http", "aws_virtual_hosted_style_request", "aws_s3_locking_provider",
		"aws_iam_role_*", "aws_request_payer", "aws_s3_acl",
		"aws_server_side_encryption", "aws_sse_kms_key_id", "aws_sse_customer_key_base64",

		"s3.access-key-id", "s3.secret-access-key", "s3.session-token*", "s3.profile-name", "s3.anonymous",
		"s3.region", "s3.resolve-region", "s3.cross-region-access-enabled", "s3.endpoint", "s3.path-style-access",
		"s3.force-virtual-addressing", "s3.role-arn", "s3.role-session-name", "s3.checksum-enabled",
		"s3.sse.type", "s3.sse.key", "s3.sse.md5", "s3.server-side-encryption", "s3.sse-kms-key-id", "s3.acl",
		"s3.delete-enabled", "s3.requester-pays", "s3.requester-pays-enabled", "s3.remote-signing-enabled",
		"s3.signer*",

		"client.access-key-id", "client.secret-access-key", "client.session-token", "client.profile-name",
		"client.region", "client.role-arn", "client.role-session-name", "client.factory",
		"client.assume-role.arn", "client.assume-role.external-id", "client.assume-role.region",
		"client.assume-role.session-name", "client.assume-role.timeout-sec",
		// Vended credentials are renewed by loading the table again.
		"client.refresh-credentials-*",
	},
	Refused: []string{
		"s3.sse.*", "s3.access-grants.enabled", "s3.access-points.*", "s3.client-factory-impl",
		"client.assume-role.*", "client.credentials-provider", "aws_role_arn", "aws_assume_role_*",
		// These are the short spellings of delta-rs, and Hadoop's.
		"server_side_encryption", "sse_*", "request_payer",
		"fs.s3a.encryption.*", "fs.s3a.server-side-encryption*", "fs.s3a.assumed.role.*", "fs.s3a.acl.default",
		"fs.s3a.requester.pays.enabled",
	},
}

var destination = object.Destination{
	Names: []string{
		"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT", "endpoint_url", "endpoint", "s3.endpoint",
	},
	Property:  "s3.endpoint",
	IsVendors: func(host string) bool { return hostPattern().MatchString(host) },
}

// hostPattern matches S3 alone, since anyone can have a server elsewhere in amazonaws.com.
var hostPattern = sync.OnceValue(func() *regexp.Regexp {
	const region = `[a-z]{2}(-[a-z]+)+-\d+`
	return regexp.MustCompile(`(^|\.)s3[a-z0-9-]*(\.dualstack)?(\.` + region + `)?(\.vpce)?\.amazonaws\.com(\.cn)?$`)
})

// isBuiltInFactory reports whether a value of client.factory does no more than the other settings say.
func isBuiltInFactory(class string) bool {
	return class == "" || strings.EqualFold(class, "false") ||
		class == "org.apache.iceberg.aws.AssumeRoleAwsClientFactory" ||
		strings.HasSuffix(class, "$DefaultAwsClientFactory")
}
