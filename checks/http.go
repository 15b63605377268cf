package checks

func httpChecks() []Check { return nil }
