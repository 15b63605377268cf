//go:build linux

// Tightapp is a healthy server in a pod that has little memory left.
//
//	tightapp anonymous|shared|cache MIB
//
// It fills its pod with that kind of memory until MIB are free, and then answers on port 8080 without
// taking more. It needs the node's cgroups at /cgroup, its pod's UID in POD_UID, and a folder /data.
package main

import (
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
)

const step = 64 << 10

func main() {
	group := findGroup()
	debug.FreeOSMemory()
	left := must(strconv.Atoi(os.Args[2])) << 20
	listener := must(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0))
	check(syscall.Bind(listener, &syscall.SockaddrInet4{Port: 8080}))
	switch os.Args[1] {
	case "anonymous":
		fill(group, left, syscall.MAP_PRIVATE)
	case "shared":
		fill(group, left, syscall.MAP_SHARED)
	case "cache":
		fillCache(group.limit() - left)
	}
	debug.SetGCPercent(-1)
	check(syscall.Listen(listener, 128))
	serve(listener)
}

// group is the folder of the pod's memory cgroup.
type group struct {
	path string
	v1   bool
}

func findGroup() group {
	root := "/cgroup"
	_, notV1 := os.Stat("/cgroup/memory/memory.stat")
	if notV1 == nil {
		root += "/memory"
	}
	found := group{v1: notV1 == nil}
	check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.Contains(strings.ReplaceAll(entry.Name(), "_", "-"), os.Getenv("POD_UID")) {
			found.path = path
			return fs.SkipAll
		}
		return nil
	}))
	return found
}

func (g group) read(v1File, v2File string) []string {
	file := v2File
	if g.v1 {
		file = v1File
	}
	return strings.Fields(string(must(os.ReadFile(g.path + "/memory." + file))))
}

func (g group) limit() int { return must(strconv.Atoi(g.read("limit_in_bytes", "max")[0])) }

func (g group) free() int {
	free := g.limit() - must(strconv.Atoi(g.read("usage_in_bytes", "current")[0]))
	stat := g.read("stat", "stat")
	for i, name := range stat {
		if g.v1 && (name == "total_active_file" || name == "total_inactive_file") ||
			!g.v1 && (name == "active_file" || name == "inactive_file") {
			free += must(strconv.Atoi(stat[i+1]))
		}
	}
	return free
}

func fill(g group, left, sharing int) {
	for excess := g.free() - left; excess > 0; excess = g.free() - left {
		memory := must(syscall.Mmap(-1, 0, max(excess/2, step), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|sharing))
		for i := 0; i < len(memory); i += os.Getpagesize() {
			memory[i] = 1
		}
		runtime.GC()
	}
}

// fillCache reads a file until its pages are active, so that they count towards the working set.
func fillCache(size int) {
	file := must(os.Create("/data/file"))
	block := make([]byte, step)
	for range size / step {
		must(file.Write(block))
	}
	check(file.Sync())
	for range 3 {
		for at := 0; at+step <= size; at += step {
			must(file.ReadAt(block, int64(at)))
		}
	}
}

func serve(listener int) {
	answer := []byte("ok")
	for {
		conn, _, errno := syscall.Syscall6(syscall.SYS_ACCEPT4, uintptr(listener), 0, 0, 0, 0, 0)
		if errno == 0 {
			_, _ = syscall.Write(int(conn), answer) // a probe may have left
			_ = syscall.Close(int(conn))
		}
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
