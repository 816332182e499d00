package catalog

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// LoadAWS applies a service's properties, then the client.* ones, over the standard chain.
func LoadAWS(ctx context.Context, config Config, service string) (aws.Config, error) {
	property := func(name string) string { return config.First(service+"."+name, "client."+name) }
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithRegion(property("region")), awsconfig.WithSharedConfigProfile(property("profile-name")),
	}
	if key := property("access-key-id"); key != "" {
		static := credentials.NewStaticCredentialsProvider(key, property("secret-access-key"), property("session-token"))
		options = append(options, awsconfig.WithCredentialsProvider(static))
	}
	return awsconfig.LoadDefaultConfig(ctx, options...)
}
