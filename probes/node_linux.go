package probes

import "context"

func measureNode(context.Context, *run) {}
