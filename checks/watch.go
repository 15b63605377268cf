package checks

func watchChecks() []Check { return nil }
