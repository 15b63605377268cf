package probes

// Node is the record of its probe.
type Node struct{}
