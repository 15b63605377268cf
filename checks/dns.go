package checks

func dnsChecks() []Check { return nil }
