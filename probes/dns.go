package probes

// DNS is the record of its probe.
type DNS struct{}
