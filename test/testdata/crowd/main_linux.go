// Crowd is a healthy app with very many threads and open connections, all on loopback.
//
//	crowd PROCESSES THREADS SOCKETS
//
// Each process has that many threads and sockets, and prints "ready" once it does.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// One thread in activeEvery wakes ten times a second.
const activeEvery = 100

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: crowd PROCESSES THREADS SOCKETS")
	}
	processes := must(strconv.Atoi(os.Args[1]))
	if processes > 1 {
		next := exec.Command(os.Args[0], strconv.Itoa(processes-1), os.Args[2], os.Args[3])
		next.Stdout = os.Stdout
		next.Stderr = os.Stderr
		check(next.Start())
	}
	startThreads(must(strconv.Atoi(os.Args[2])))
	connectToSelf(8000+processes, must(strconv.Atoi(os.Args[3]))/2)
	fmt.Println("ready")
	time.Sleep(time.Hour)
}

func startThreads(count int) {
	var started sync.WaitGroup
	started.Add(count)
	for i := range count {
		go func() {
			runtime.LockOSThread()
			started.Done()
			for i%activeEvery == 0 {
				time.Sleep(100 * time.Millisecond)
			}
			time.Sleep(time.Hour)
		}()
	}
	started.Wait()
}

// connectToSelf leaves each connection idle after one request and its answer.
func connectToSelf(port, connections int) {
	address := &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}
	listener := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
	check(unix.Bind(listener, address))
	check(unix.Listen(listener, 128))
	message := []byte{0}
	for range connections {
		client := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0))
		check(unix.Connect(client, address))
		server, _, err := unix.Accept(listener)
		check(err)
		must(unix.Write(client, message))
		must(unix.Read(server, message))
		must(unix.Write(server, message))
		must(unix.Read(client, message))
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
