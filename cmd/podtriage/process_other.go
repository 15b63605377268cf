//go:build !linux

package main

func checkFileLimit() error { return nil }

func volunteerForOOMKill() {}

func awaitLog() {}
