//go:build ignore

// Pause holds a pod's namespaces. With shareProcessNamespace it is the pod's
// process 1, so it has the real one's name and also reaps orphans.
package main

import (
	"os"
	"os/signal"
	"syscall"
)

func main() {
	signal.Ignore(syscall.SIGCHLD) // the kernel then leaves no zombies
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
	<-stop
}
