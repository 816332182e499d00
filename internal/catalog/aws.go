package catalog

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/desilt/desilt/internal/store/object"
	"github.com/desilt/desilt/internal/store/s3"
)

// LoadAWS applies a service's properties, then the client.* ones, over the standard chain, and assumes
// the role that they name.
func LoadAWS(ctx context.Context, config Config, service string) (aws.Config, error) {
	property := func(name string) string { return config.First(service+"."+name, "client."+name) }
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithRegion(property("region")), awsconfig.WithSharedConfigProfile(property("profile-name")),
	}
	if key := property("access-key-id"); key != "" {
		static := credentials.NewStaticCredentialsProvider(key, property("secret-access-key"), property("session-token"))
		options = append(options, awsconfig.WithCredentialsProvider(static))
	}
	settings, err := awsconfig.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return settings, err
	}
	return s3.AssumeRole(settings, object.NewSettings(config), service), nil
}
