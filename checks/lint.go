package checks

func lintChecks() []Check { return nil }
