//go:build linux

// Sickapp is an app with the faults that its flags ask for. It prints "ready" once they are in place.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var (
	serve   = flag.String("serve", "", "addresses, with commas between, on which to answer HTTP")
	grpc    = flag.String("grpc", "", "addresses, with commas between, on which to answer gRPC health checks")
	stuck   = flag.String("stuck", "", "an address on which to listen and never accept")
	backlog = flag.Int("backlog", 1, "the backlog of -stuck")
	dial    = flag.String("dial", "", "an address to connect to five times a second")
	hold    = flag.String("hold", "", "an address to keep one connection to")
	churn   = flag.String("churn", "", "an address to connect to, and close, -count times")
	count   = flag.Int("count", 0, "see -churn")
	zombies = flag.Int("zombies", 0, "children to leave unreaped at the start")
	leak    = flag.Bool("leak", false, "leave five more children unreaped each second")
	reap    = flag.Bool("reap", false, "start and reap children all the time")
	files   = flag.Int("files", 0, "open files until so many are, under a limit of 100")
	memory  = flag.Int("memory", 0, "MiB to fill")
	oom     = flag.Bool("oom", false, "start a child that fills 1 GiB every second")
	burn    = flag.Bool("burn", false, "use a whole core")
	next    = flag.String("next", "", "an address to which /order is passed on")
	exit    = flag.Bool("exit", false, "exit when the faults are in place")
)

// kept stays out of the collector's reach.
var kept []any

func main() {
	flag.Parse()
	network()
	process()
	if *exit {
		return
	}
	fmt.Println("ready")
	for *burn {
	}
	time.Sleep(time.Hour)
}

func network() {
	for address := range strings.FieldsFuncSeq(*serve, func(r rune) bool { return r == ',' }) {
		listener := must(net.Listen("tcp", address))
		go func() { log.Fatal(http.Serve(listener, http.HandlerFunc(answer))) }()
	}
	for address := range strings.FieldsFuncSeq(*grpc, func(r rune) bool { return r == ',' }) {
		listener := must(net.Listen("tcp", address))
		go func() { log.Fatal(grpcServer().Serve(listener)) }()
	}
	if *stuck != "" {
		listener := must(net.Listen("tcp4", *stuck)).(*net.TCPListener)
		check(must(listener.SyscallConn()).Control(func(fd uintptr) { check(syscall.Listen(int(fd), *backlog)) }))
		kept = append(kept, listener)
	}
	if *hold != "" {
		kept = append(kept, must(net.Dial("tcp", *hold)))
	}
	for range *count {
		check(must(net.Dial("tcp", *churn)).Close())
	}
	repeat(*dial != "", 200*time.Millisecond, func() {
		go func() {
			if conn, err := net.DialTimeout("tcp", *dial, 3*time.Second); err == nil {
				_ = conn.Close()
			}
		}()
	})
}

func process() {
	for range *zombies {
		child := exec.Command("true")
		check(child.Start())
		for !strings.Contains(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", child.Process.Pid)))), ") Z ") {
			time.Sleep(time.Millisecond)
		}
	}
	repeat(*leak, 200*time.Millisecond, func() { check(exec.Command("true").Start()) })
	repeat(*reap, 20*time.Millisecond, func() { check(exec.Command("true").Run()) })
	repeat(*oom, time.Second, func() {
		// The highest score makes the child the one to be killed.
		_ = exec.Command("sh", "-c", `echo 1000 >/proc/self/oom_score_adj; exec "$0" -memory 1024 -exit`, must(os.Executable())).Run()
	})
	if *files > 0 {
		check(syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 100, Max: 100}))
		for len(must(os.ReadDir("/proc/self/fd")))-1 < *files { // less the folder's own
			must(syscall.Dup(0))
		}
	}
	filled := make([]byte, *memory<<20)
	for i := 0; i < len(filled); i += os.Getpagesize() {
		filled[i] = 1
	}
	kept = append(kept, filled)
}

// answer serves the responses that tell one reading of the kubelet's rules from another.
func answer(w http.ResponseWriter, r *http.Request) {
	switch name, arg, _ := strings.Cut(r.URL.Path[1:], "/"); name {
	case "status":
		w.WriteHeader(must(strconv.Atoi(arg)))
		fmt.Fprint(w, "the database pool is exhausted\npassword=hunter2-planted \x1b[2J\n")
	case "redirect":
		http.Redirect(w, r, r.URL.Query().Get("to"), http.StatusFound)
	case "hops":
		if n := must(strconv.Atoi(arg)); n > 0 {
			http.Redirect(w, r, "/hops/"+strconv.Itoa(n-1), http.StatusFound)
		}
	case "slow":
		time.Sleep(must(time.ParseDuration(arg)))
	case "order":
		order(w)
	case "work":
		work(must(time.ParseDuration(arg)))
	case "endless":
		for r.Context().Err() == nil {
			fmt.Fprint(w, strings.Repeat("large ", 1000))
		}
	case "broken":
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, "cut")
	case "headers":
		if r.Host != "shop.example.com" || r.Header.Get("X-Check") != "yes" || !strings.HasPrefix(r.UserAgent(), "kube-probe/1.") ||
			r.Header.Get("Accept") != "*/*" || r.Header.Get("Accept-Encoding") != "" || !r.Close {
			http.Error(w, fmt.Sprint(r.Host, r.Header), http.StatusBadRequest)
		}
	}
}

// order passes a request on to the next tier. The last one is slow while /tmp/slow exists.
func order(w http.ResponseWriter) {
	if *next == "" {
		if _, err := os.Stat("/tmp/slow"); err == nil {
			time.Sleep(time.Second)
		}
		return
	}
	answer, err := http.Get("http://" + *next + "/order")
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	_ = answer.Body.Close()
}

// work uses so much CPU, however long that takes.
func work(cpu time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	used := func() time.Duration {
		var now unix.Timespec
		check(unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &now))
		return time.Duration(now.Nano())
	}
	for end := used() + cpu; used() < end; { //nolint:revive // the loop is the work
	}
}

func repeat(wanted bool, pause time.Duration, do func()) {
	go func() {
		for ; wanted; time.Sleep(pause) {
			do()
		}
	}()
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
