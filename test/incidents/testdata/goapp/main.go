//go:build linux

// Goapp is a web server for HTTP/1 and HTTP/2, with a goroutine for each request.
package main

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var (
	peer = os.Getenv("PEER")
	pool = make(chan net.Conn, 2) // of connections to the database

	accounts  [2]sync.Mutex
	transfers atomic.Int64
	leaked    = make(chan net.Conn, 10000)
)

func main() {
	crunching := flag.Bool("crunch", false, "keep one thread busy in the background")
	flag.Parse()
	if *crunching {
		go crunch()
	}
	for range cap(pool) {
		conn, err := net.Dial("tcp", peer+":7001")
		if err != nil {
			log.Fatal(err)
		}
		pool <- conn
	}

	http2 := &http.Transport{Protocols: new(http.Protocols)}
	http2.Protocols.SetUnencryptedHTTP2(true)
	secure := &http.Transport{MaxIdleConnsPerHost: 100, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	api, secureAPI := "http://"+peer+":7000/", "https://"+peer+":7005/sleep/"
	http.Handle("/", routes{
		"call":     caller(api, &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}),
		"call2":    caller(api, &http.Client{Transport: http2}),
		"connect":  caller(api, &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}),
		"call-tls": caller(secureAPI, &http.Client{Transport: secure, Timeout: 2 * time.Second}),
		"ok":       func(context.Context, string) error { return nil },
		"query":    query,
		"lookup":   lookup,
		"leak":     leak,
		"transfer": transfer,
		"ledger":   ledger,
		"report":   report,
		"compute":  compute,
		"sleep":    backOff,
		"log":      writeLog,
	})
	http.HandleFunc("/download", download)
	http.HandleFunc("/events/{ms}", events)

	server := &http.Server{Addr: ":8080", Protocols: new(http.Protocols)}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	if file := os.Getenv("TLS"); file != "" {
		log.Fatal(server.ListenAndServeTLS(file, file))
	}
	log.Fatal(server.ListenAndServe())
}

type action func(ctx context.Context, milliseconds string) error

// routes runs the steps of a path such as /lookup/0/query/20, one after another.
type routes map[string]action

func (known routes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for step := range slices.Chunk(strings.Split(r.URL.Path[1:], "/"), 2) {
		if err := known[step[0]](r.Context(), step[len(step)-1]); err != nil {
			w.WriteHeader(http.StatusBadGateway)
			break
		}
	}
	fmt.Fprint(w, "ok")
}

func caller(url string, client *http.Client) action {
	return func(_ context.Context, milliseconds string) error {
		response, err := client.Get(url + milliseconds)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
}

func query(ctx context.Context, milliseconds string) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case conn := <-pool:
		defer func() { pool <- conn }()
		fmt.Fprintln(conn, milliseconds)
		_, err := io.ReadFull(conn, make([]byte, len("ok\n")))
		return err
	}
}

func lookup(ctx context.Context, _ string) error {
	// A resolver of its own, or all requests would share one lookup.
	_, err := new(net.Resolver).LookupHost(ctx, "billing")
	return err
}

func leak(context.Context, string) error {
	conn, err := net.Dial("tcp", peer+":7000")
	if err != nil {
		return err
	}
	leaked <- conn
	fmt.Fprint(conn, "GET /0 HTTP/1.0\r\n\r\n")
	_, err = io.Copy(io.Discard, conn)
	return err
}

// transfer takes the two locks in the opposite order every other time.
func transfer(context.Context, string) error {
	first := transfers.Add(1) % 2
	accounts[first].Lock()
	defer accounts[first].Unlock()
	time.Sleep(time.Second)
	accounts[1-first].Lock()
	defer accounts[1-first].Unlock()
	return nil
}

// report holds one lock for as long as it takes.
func report(_ context.Context, milliseconds string) error {
	length, err := time.ParseDuration(milliseconds + "ms")
	accounts[0].Lock()
	defer accounts[0].Unlock()
	time.Sleep(length)
	return err
}

func compute(_ context.Context, milliseconds string) error {
	length, err := time.ParseDuration(milliseconds + "ms")
	page := make([]byte, 4096)
	for start := time.Now(); time.Since(start) < length; {
		page[0] = sha256.Sum256(page)[0]
	}
	return err
}

func backOff(_ context.Context, milliseconds string) error {
	length, err := time.ParseDuration(milliseconds + "ms")
	time.Sleep(length)
	return err
}

func ledger(context.Context, string) error {
	file, err := os.Open("ledger")
	if err != nil {
		return err
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
}

func writeLog(context.Context, string) error {
	_, err := fmt.Println(strings.Repeat("x", 8192))
	return err
}

func download(w http.ResponseWriter, _ *http.Request) {
	megabyte := make([]byte, 1<<20)
	for range 100 {
		if _, err := w.Write(megabyte); err != nil {
			return
		}
	}
}

func events(w http.ResponseWriter, r *http.Request) {
	for http.NewResponseController(w).Flush() == nil && backOff(r.Context(), r.PathValue("ms")) == nil {
		fmt.Fprint(w, "data: tick\n\n")
	}
}

func crunch() {
	runtime.LockOSThread()
	var sum [sha256.Size]byte
	for {
		sum = sha256.Sum256(sum[:])
	}
}
