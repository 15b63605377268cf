package checks

func connectChecks() []Check { return nil }
