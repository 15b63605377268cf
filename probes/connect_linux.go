package probes

import "context"

func measureConnect(context.Context, *run) {}

// connectMemory is what the probe keeps between its starts.
type connectMemory struct{}
