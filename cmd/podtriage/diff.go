package main

import (
	"context"
	"errors"
)

func runDiff(context.Context, *call) (int, error) { return 0, errors.ErrUnsupported }
