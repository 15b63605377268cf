package demo

func linkFaults() []Fault { return nil }
