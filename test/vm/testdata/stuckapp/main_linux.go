// Stuckapp gets stuck in the ways that its arguments name, each on threads of that name.
// It prints "ready" once they have started.
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	pageBytes = 4096
	fileBytes = 64 << 20
	readers   = 4
)

var ways = map[string]func(){
	"pipe": fillPipe, "flock": awaitFlock, "fcntl": awaitRecordLock, "futex": awaitFutex,
	"disk": readPastTheCache, "thrash": touchMappedFile, "fork": forkForEver,
}

func main() {
	for _, name := range os.Args[1:] {
		ways[name]()
	}
	fmt.Println("ready")
	time.Sleep(time.Hour)
}

func onThread(name string, step func()) {
	go func() {
		runtime.LockOSThread()
		check(os.WriteFile("/proc/thread-self/comm", []byte(name), 0))
		for {
			step()
		}
	}()
}

func init() { runtime.LockOSThread() } // the process keeps its name

func fillPipe() {
	var ends [2]int
	check(unix.Pipe(ends[:]))
	onThread("pipe", func() { _, _ = unix.Write(ends[1], make([]byte, pageBytes)) })
}

func openTwice(path string) (holder, waiter int) {
	open := func() int { return must(unix.Open(path, unix.O_CREAT|unix.O_RDWR, 0o600)) }
	return open(), open()
}

func awaitFlock() {
	holder, waiter := openTwice("/tmp/flock")
	check(unix.Flock(holder, unix.LOCK_EX))
	onThread("flock", func() { _ = unix.Flock(waiter, unix.LOCK_EX) })
}

func awaitRecordLock() {
	holder, waiter := openTwice("/tmp/fcntl")
	lock := func(fd int) error {
		return unix.FcntlFlock(uintptr(fd), unix.F_OFD_SETLKW, &unix.Flock_t{Type: unix.F_WRLCK})
	}
	check(lock(holder))
	onThread("fcntl", func() { _ = lock(waiter) })
}

var neverWoken uint32

func awaitFutex() {
	const wait = 0 // FUTEX_WAIT
	onThread("futex", func() {
		_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&neverWoken)), wait, 0, 0, 0, 0)
	})
}

// openData writes a file on the slow disk, with no name so that it goes with the process.
func openData() int {
	fd := must(unix.Open("/slow", unix.O_TMPFILE|unix.O_RDWR|unix.O_DIRECT, 0o600))
	block := alignedBytes(4 << 20)
	for range fileBytes / len(block) {
		must(unix.Write(fd, block))
	}
	return fd
}

func alignedBytes(size int) []byte {
	return must(unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE))
}

func anyPage() int { return rand.IntN(fileBytes/pageBytes) * pageBytes }

func readPastTheCache() {
	fd := openData()
	for range readers {
		page := alignedBytes(pageBytes)
		onThread("disk", func() { _, _ = unix.Pread(fd, page, int64(anyPage())) })
	}
}

// touchMappedFile thrashes if the memory limit is less than the file.
func touchMappedFile() {
	mapped := must(unix.Mmap(openData(), 0, fileBytes, unix.PROT_READ, unix.MAP_SHARED))
	for range readers {
		onThread("thrash", func() {
			if mapped[anyPage()] != 0 {
				log.Fatal("the file has changed")
			}
			time.Sleep(10 * time.Millisecond)
		})
	}
}

// forkForEver first makes spare threads, since Go ends a program that needs one and is refused.
func forkForEver() {
	const spareThreads = 8
	var sleepers sync.WaitGroup
	for range spareThreads {
		sleepers.Go(func() { _ = unix.Nanosleep(&unix.Timespec{Sec: 2}, nil) })
	}
	sleepers.Wait()
	onThread("fork", func() {
		_ = exec.Command("true").Run() // fails at the process limit
		time.Sleep(500 * time.Millisecond)
	})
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
