package probes

// Connect is the record of its probe.
type Connect struct{}
