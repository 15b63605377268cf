package checks

func execChecks() []Check { return nil }
