// Profiled serves its profiles on a second port, while goroutines wait or compute in known functions.
package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	_ "net/http/pprof"
	"runtime/pprof"
	"sync"
	"time"
)

func main() {
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			fmt.Println("ready")
			backOff()
		}
		_, _ = io.WriteString(w, "a page for any path")
	}))
	admin, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	var held sync.Mutex
	held.Lock()
	go takeLock(&held)
	go pprof.Do(context.Background(), pprof.Labels("user", "secret"), takeFromPool)
	go compute()
	go callPeer(slow.URL + "/slow")
	panic(http.Serve(admin, nil))
}

func backOff() { time.Sleep(time.Hour) }

func takeLock(held *sync.Mutex) { held.Lock() }

func takeFromPool(context.Context) { <-make(chan int) }

func callPeer(url string) { _, _ = http.Get(url) }

func compute() {
	for {
	}
}
