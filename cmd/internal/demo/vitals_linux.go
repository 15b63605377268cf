package demo

func vitalsFaults() []Fault { return nil }
