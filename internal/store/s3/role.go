package s3

import (
	"cmp"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/desilt/desilt/internal/store/object"
)

// roleNames are the spellings of the role that a service is reached with: PyIceberg's, Java's and delta-rs's.
func roleNames(service string) []string {
	return []string{service + ".role-arn", "client.role-arn", "client.assume-role.arn", "aws_iam_role_arn"}
}

// AssumeRole returns cfg with the credentials of the role that the settings name for a service, if they name one.
func AssumeRole(cfg aws.Config, settings object.Settings, service string) aws.Config {
	role := settings.Given(roleNames(service)...)
	if role == "" {
		return cfg
	}
	cfg.Region = cmp.Or(settings.Given("client.assume-role.region"), cfg.Region)
	client := sts.NewFromConfig(cfg, func(o *sts.Options) { o.Region = cmp.Or(o.Region, defaultRegion) })
	provider := stscreds.NewAssumeRoleProvider(client, role, func(o *stscreds.AssumeRoleOptions) {
		session := settings.Given(service+".role-session-name", "client.role-session-name",
			"client.assume-role.session-name", "aws_iam_role_session_name")
		o.RoleSessionName = cmp.Or(session, "desilt")
		o.ExternalID = optional(settings.Given("client.assume-role.external-id"))
		seconds, _ := strconv.Atoi(settings.Given("client.assume-role.timeout-sec")) // Zero gives the default.
		o.Duration = time.Duration(seconds) * time.Second
	})
	renewEarly := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute }
	cfg.Credentials = aws.NewCredentialsCache(provider, renewEarly)
	return cfg
}
