package checks

func envChecks() []Check { return nil }
