package probes

// Manifests is the record of its probe.
type Manifests struct{}
