//go:build !linux

package local

import "os"

func aclOf(string) string { return "" }

func setACL(*os.File, string) error { return nil }

func aclLetsAllRead(string) bool { return true }
