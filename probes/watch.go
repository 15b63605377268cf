package probes

// Watch is the record of its probe.
type Watch struct{}
