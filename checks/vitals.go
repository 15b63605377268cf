package checks

func vitalsChecks() []Check { return nil }
