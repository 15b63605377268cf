package main

import (
	"context"
	"errors"
)

func runLint(context.Context, *call) (int, error) { return 0, errors.ErrUnsupported }
