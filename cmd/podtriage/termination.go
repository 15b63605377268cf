package main

import "podtriage/checks"

func writeTerminationMessage(checks.Report) {}
