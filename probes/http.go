package probes

// HTTP is the record of its probe.
type HTTP struct{}
