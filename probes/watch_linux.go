package probes

import "context"

func measureWatch(context.Context, *run) {}
