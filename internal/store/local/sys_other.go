//go:build !linux

package local

import (
	"errors"
	"os"
)

func createUnnamed(string, os.FileMode) *os.File { return nil }

func linkUnnamed(*os.File, string) error { return errors.ErrUnsupported }

func bypassCache(*os.File, bool) error { return errors.ErrUnsupported }

const keepAccessTime = 0
