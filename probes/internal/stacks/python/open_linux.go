package python

import (
	"context"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"
	"syscall"

	"podtriage/probes/internal/stacks/reader"
	"podtriage/probes/record"
)

// Open is the reader.Open of CPython, whether it is in the program or in libpython.
func Open(_ context.Context, target reader.Target) (reader.Reader, error) {
	file, first, err := findInterpreter(target)
	if err != nil {
		return nil, err
	}
	exports, err := exportsOf(file, first)
	if err != nil {
		return nil, err
	}
	process, err := newProcess(reader.ProcessMemory(target.Process.PID), exports)
	if err != nil {
		return nil, err
	}
	return process, nil
}

// findInterpreter gives the file that may hold the interpreter, as we can open it, and its lowest mapping.
func findInterpreter(target reader.Target) (string, reader.Mapping, error) {
	program, err := os.Readlink(target.Process.Path("exe"))
	if err != nil {
		return "", reader.Mapping{}, reader.ErrOtherRuntime
	}
	mappings, _ := reader.MappedFiles(target.Process) // none, if it has exited
	for _, mapping := range mappings {
		if strings.HasPrefix(path.Base(mapping.Path), "libpython3.") && path.Base(mapping.Path) != "libpython3.so" {
			return target.Process.Path("root") + mapping.Path, mapping, nil
		}
	}
	for _, mapping := range mappings {
		if mapping.Path == program {
			return target.Process.Path("exe"), mapping, nil
		}
	}
	return "", reader.Mapping{}, reader.ErrOtherRuntime
}

// latest spares reading the symbols again for each worker that one process forked.
var latest struct {
	sync.Mutex
	file    mappedFile
	exports exports
}

type mappedFile struct {
	device, inode uint64
	mapping       reader.Mapping
}

// exportsOf reads the dynamic symbols, which a stripped interpreter keeps for its extension modules.
func exportsOf(name string, first reader.Mapping) (exports, error) {
	var stat syscall.Stat_t
	if err := syscall.Stat(name, &stat); err != nil || stat.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return exports{}, unopened(first, err)
	}
	latest.Lock()
	defer latest.Unlock()
	key := mappedFile{stat.Dev, stat.Ino, first}
	if latest.file == key {
		return latest.exports, nil
	}
	file, err := elf.Open(name)
	if err != nil {
		return exports{}, unopened(first, err)
	}
	defer file.Close()
	// Other programs can have so many symbols that reading them would be our greatest cost.
	if file.Section(".PyRuntime") == nil && !hasPythonsName(first) {
		return exports{}, reader.ErrOtherRuntime
	}
	found, err := readExports(file, first)
	if err == nil {
		latest.file, latest.exports = key, found
	}
	return found, err
}

func hasPythonsName(mapping reader.Mapping) bool {
	name := path.Base(mapping.Path)
	return strings.Contains(name, "python") || strings.HasPrefix(name, "uwsgi")
}

func unopened(mapping reader.Mapping, err error) error {
	if !hasPythonsName(mapping) {
		return reader.ErrOtherRuntime
	}
	if errors.Is(err, fs.ErrPermission) {
		return unreadable("", err)
	}
	return &reader.Unreadable{
		Runtime: record.RuntimePython, Reason: record.StacksFailed, Detail: fmt.Sprintf("%s cannot be opened", mapping.Path),
	}
}

func readExports(file *elf.File, first reader.Mapping) (exports, error) {
	symbols, symbolsErr := file.DynamicSymbols()
	bias, biasErr := reader.LoadBias(file, first)
	if symbolsErr != nil || biasErr != nil || file.Class != elf.ELFCLASS64 {
		return exports{}, unreadable("", errOtherLayout)
	}
	var found exports
	var isPython bool
	for _, symbol := range symbols {
		if symbol.Section == elf.SHN_UNDEF {
			continue
		}
		switch address := symbol.Value + bias; symbol.Name {
		case "Py_Initialize":
			isPython = true
		case "_PyRuntime":
			found.runtime = address
		case "PyCode_Type":
			found.codeType = address
		case "PyUnicode_Type":
			found.stringType = address
		case "PyBytes_Type":
			found.bytesType = address
		case "Py_Version":
			found.version = address
		// Py_Version came with 3.11. These two came with 3.9 and 3.10.
		case "PyFrame_GetCode":
			found.minor = max(found.minor, 9)
		case "PyModule_AddObjectRef":
			found.minor = 10
		}
	}
	if !isPython {
		return exports{}, reader.ErrOtherRuntime
	}
	return found, nil
}
