package demo

func probeFaults() []Fault { return nil }
