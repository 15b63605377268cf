// Command hungryapp repeats one kind of work, and logs how each round went as the tests' witness.
//
//	hungryapp KIND AMOUNT
package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

const mebibyte = 1 << 20

var sink []byte

func main() {
	amount := must(strconv.Atoi(os.Args[2]))
	kinds := map[string]func(int) func() error{"append": appendLog, "sync": syncFile, "read": readIndex, "keep": keepHeap, "spawn": spawn}
	round := kinds[os.Args[1]](amount)
	for ; ; time.Sleep(100 * time.Millisecond) {
		began := time.Now()
		err := round()
		switch {
		case err != nil:
			fmt.Println("failed:", err)
		case time.Since(began) > time.Second:
			fmt.Println("slow")
		default:
			fmt.Println("fine")
		}
	}
}

// appendLog adds so many KiB to a file, which it does not keep open.
func appendLog(kibibytes int) func() error {
	return func() error {
		file := must(os.OpenFile("/data/log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
		defer file.Close()
		_, err := file.Write(make([]byte, kibibytes<<10))
		return err
	}
}

// syncFile commits so many times.
func syncFile(times int) func() error {
	file := must(os.OpenFile("/data/journal", os.O_WRONLY|os.O_CREATE|os.O_SYNC, 0o600))
	return func() (err error) {
		for range times {
			_, err = file.WriteAt([]byte("entry"), 0)
		}
		return err
	}
}

// readIndex reads random pages of a file of so many MiB.
func readIndex(size int) func() error {
	file := must(os.Create("/data/index"))
	block := make([]byte, mebibyte)
	for range size {
		must(file.Write(block))
		must(0, file.Sync())
	}
	index := must(syscall.Mmap(int(file.Fd()), 0, size*mebibyte, syscall.PROT_READ, syscall.MAP_SHARED))
	must(0, syscall.Madvise(index, syscall.MADV_RANDOM))
	return func() error {
		for range 5000 {
			block[0] += index[rand.N(len(index))]
		}
		return nil
	}
}

// keepHeap holds so many MiB of small objects, and makes garbage beside them.
func keepHeap(size int) func() error {
	type link struct {
		next *link
		_    [56]byte
	}
	var kept *link
	for range size * mebibyte / 64 {
		kept = &link{next: kept}
	}
	return func() error {
		for range 4000 {
			sink = make([]byte, 4096)
		}
		runtime.KeepAlive(kept)
		return nil
	}
}

// spawn starts children until it has so many.
func spawn(wanted int) func() error {
	return func() error {
		for ; wanted > 0; wanted-- {
			if err := exec.Command("sleep", "3600").Start(); err != nil {
				return err
			}
		}
		return nil
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
