//go:build !linux

package main

import "os"

func inBackground(*os.File) bool { return false }
