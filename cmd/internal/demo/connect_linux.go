package demo

func connectFaults() []Fault { return nil }
