package demo

func dnsFaults() []Fault { return nil }
