// Package dynamo has what the locks of Glue and the commits of Delta share of DynamoDB.
package dynamo

import "github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

// Text returns a string as an attribute.
func Text(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }
