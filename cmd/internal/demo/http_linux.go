package demo

func httpFaults() []Fault { return nil }
