package probes

// Vitals is the record of its probe.
type Vitals struct{}
