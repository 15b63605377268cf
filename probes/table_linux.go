package probes

// table lists the probes in the order in which they start.
func table() []definition {
	return []definition{
		{probe: ProbeEnv, measure: measureEnv, alone: true},
		{probe: ProbeExec, measure: measureExec, alone: true},
		{probe: ProbeConnect, measure: measureConnect},
		{probe: ProbeDNS, measure: measureDNS, perTarget: true},
		{probe: ProbeHTTP, measure: measureHTTP, perTarget: true},
		{probe: ProbeWatch, measure: measureWatch, passive: true},
		{probe: ProbeVitals, measure: measureVitals, passive: true},
		{probe: ProbeNode, measure: measureNode, passive: true},
	}
}
