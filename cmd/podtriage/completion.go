package main

import (
	"context"
	"errors"
)

func runCompletion(context.Context, *call) (int, error) { return 0, errors.ErrUnsupported }
