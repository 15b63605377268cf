package threads

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"podtriage/probes/internal/kernel/procfs"
	"podtriage/probes/record"
)

// maxWrappers is how many processes are tried for a runtime, when the first is an init or a shell.
const maxWrappers = 4

// runtimeSigns are how each runtime shows, in the name of a program, and in the first 15 bytes of a thread's name.
var runtimeSigns = []struct {
	runtime record.Runtime
	program *regexp.Regexp
	threads []string
}{
	{record.RuntimeJVM, regexp.MustCompile(`^java$`), []string{"VM Thread", "VM Periodic Tas", "C1 CompilerThre", "C2 CompilerThre"}},
	{record.RuntimeDotNet, regexp.MustCompile(`^dotnet$`),
		[]string{".NET Finalizer", ".NET TP Worker", ".NET ThreadPool", ".NET EventPipe"}},
	{record.RuntimeNode, regexp.MustCompile(`^node(js)?$`), []string{"libuv-worker", "V8Worker", "node-MainThread"}},
	{record.RuntimePython, regexp.MustCompile(`^(python|pypy)[0-9.]*[a-z]?$|^(gunicorn|uvicorn|celery)\b`), nil},
	{record.RuntimeRuby, regexp.MustCompile(`^ruby[0-9.]*$`), []string{"ruby-timer-thr", "puma srv"}},
	{record.RuntimePHP, regexp.MustCompile(`^php[0-9.]*(-fpm|-cgi)?[0-9.]*$`), nil},
}

func runtimeOfThread(name string) record.Runtime {
	for _, sign := range runtimeSigns {
		if slices.Contains(sign.threads, name) {
			return sign.runtime
		}
	}
	return ""
}

func runtimeOfProgram(name string) record.Runtime {
	for _, sign := range runtimeSigns {
		if sign.program.MatchString(name) {
			return sign.runtime
		}
	}
	return ""
}

// runtimeOfContainer looks past an init or a shell, to the eldest process with a runtime.
func runtimeOfContainer(proc procfs.FS, app int, pids []int) record.Runtime {
	for _, pid := range append([]int{app}, pids[:min(len(pids), maxWrappers)]...) {
		if runtime := runtimeOfProcess(proc.Process(pid)); runtime != "" {
			return runtime
		}
	}
	return ""
}

func runtimeOfProcess(p procfs.Process) record.Runtime {
	program, err := os.Readlink(p.Path("exe"))
	if err != nil {
		stat, _ := p.Stat() // another user's process shows only its name
		return runtimeOfProgram(stat.Name)
	}
	if runtime := runtimeOfProgram(filepath.Base(strings.TrimSuffix(program, " (deleted)"))); runtime != "" {
		return runtime
	}
	if isGo(p.Path("exe")) {
		return record.RuntimeGo
	}
	return ""
}

// isGo reads only the headers, which name the section even in a stripped program.
func isGo(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return file.Section(".go.buildinfo") != nil
}
