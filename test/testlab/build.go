//go:build linux

package testlab

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// buildsVariable hands the build folder to an isolated test, whose user ID differs.
const buildsVariable = "PODTRIAGE_TEST_BUILDS"

// raceVariable has podtriage built with the race detector.
const raceVariable = "PODTRIAGE_TEST_RACE"

// Podtriage returns the path of the podtriage binary.
func Podtriage(t testing.TB) string {
	t.Helper()
	return Build(t, "./cmd/podtriage")
}

// Plugin returns the path of the kubectl-podtriage binary.
func Plugin(t testing.TB) string {
	t.Helper()
	return Build(t, "./cmd/kubectl-podtriage")
}

// Build returns the path of a static binary, which any user may run, of a main
// package named from the module's root. It may be under testdata. All test
// processes of a checkout share one build until a source file changes.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	src, err := findSources()
	must(t, err)
	underDetector := pkg == "./cmd/podtriage" && os.Getenv(raceVariable) == "1"
	dir := filepath.Join(src.builds, digest(fmt.Sprint(pkg, underDetector)))
	must(t, makeOpenDir(dir))
	lock, err := lockFile(filepath.Join(dir, "lock"))
	must(t, err)
	defer lock.Close()

	binary, stampFile := filepath.Join(dir, filepath.Base(pkg)), filepath.Join(dir, "stamp")
	stamp, _ := os.ReadFile(stampFile) // none before the first build
	if _, err := os.Stat(binary); err == nil && string(stamp) == src.stamp {
		return binary
	}
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, pkg)
	build.Dir, build.Env = src.root, append(os.Environ(), "CGO_ENABLED=0")
	if underDetector {
		build.Args = slices.Insert(build.Args, 2, "-race")
		build.Env = append(build.Env, "CGO_ENABLED=1")
	}
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", pkg, err, out)
	}
	must(t, os.Chmod(binary, 0o755))
	must(t, os.WriteFile(stampFile, []byte(src.stamp), 0o600))
	return binary
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	src, err := findSources()
	must(t, err)
	return src.root
}

// OpenTempDir is like t.TempDir, but every user may read and write there.
func OpenTempDir(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chmod(dir, 0o777))
	return dir
}

// WriteProgram writes a script or other file that is to be run. A child that a parallel test
// forked meanwhile would hold the file open for writing, and the kernel would refuse to run it.
func WriteProgram(t testing.TB, path, content string) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(path, []byte(content), 0o755))
}

type sources struct {
	root   string
	builds string // where this checkout's binaries are kept
	stamp  string // changes with any file that may go into a binary
}

// startDir is read before any test can change folder.
var startDir, _ = os.Getwd()

var findSources = sync.OnceValues(func() (sources, error) {
	root := startDir
	for !exists(filepath.Join(root, "go.mod")) {
		if root == filepath.Dir(root) {
			return sources{}, fmt.Errorf("no go.mod above %s", startDir)
		}
		root = filepath.Dir(root)
	}
	builds := os.Getenv(buildsVariable)
	if builds == "" {
		builds = filepath.Join(os.TempDir(), fmt.Sprintf("podtriage-test-%d-%s", os.Geteuid(), digest(root)))
	}
	stamp, err := stampSources(root)
	return sources{root, builds, stamp}, errors.Join(err, makeOpenDir(builds))
})

// stampSources has a second effect: go test notes the files that a test looks
// at, so a change to the product also discards the test's cached result.
func stampSources(root string) (string, error) {
	var list strings.Builder
	list.WriteString(runtime.Version())
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "dist"):
			return filepath.SkipDir
		case entry.IsDir() || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(&list, path, info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return digest(list.String()), err
}

// makeOpenDir refuses a folder of someone else's, as its name can be foreseen.
func makeOpenDir(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a folder of this user's", dir)
	}
	return os.Chmod(dir, 0o755)
}

// lockFile waits for an exclusive lock, which lasts until the file is closed.
func lockFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o644)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), file.Close())
	}
	return file, nil
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
