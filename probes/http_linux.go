package probes

import "context"

func measureHTTP(context.Context, *run) {}
