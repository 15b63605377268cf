package probes

import "context"

func measureExec(context.Context, *run) {}
