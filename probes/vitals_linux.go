package probes

import "context"

func measureVitals(context.Context, *run) {}
