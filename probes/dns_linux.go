package probes

import "context"

func measureDNS(context.Context, *run) {}
