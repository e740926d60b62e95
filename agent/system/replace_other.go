//go:build !linux

package system

import (
	"errors"
	"os"
)

func createUnnamed(*os.Root, string) (*os.File, func() error, error) {
	return nil, nil, errors.ErrUnsupported
}
