// Package binaries finds the static Linux builds of podtriage that lie beside the plugin.
package binaries

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"podtriage/internal/safetext"
)

// architecture is one that podtriage is built for.
type architecture struct {
	name    string // as Go and Kubernetes call it
	uname   string
	machine elf.Machine
}

func architectures() []architecture {
	return []architecture{{"amd64", "x86_64", elf.EM_X86_64}, {"arm64", "aarch64", elf.EM_AARCH64}}
}

// Binary is a build that runs in any Linux image of its architecture.
type Binary struct {
	Path string
	Data []byte
	// The checksums are in hex. They guard against damage on the way, not against forgery.
	MD5, SHA256 string
}

// Folder holds the builds. Each is read once, however many pods get it.
type Folder struct {
	Path string

	mu   sync.Mutex
	read map[architecture]*Binary
}

// BesidePlugin is the folder of the running program. krew puts only a link to it on PATH.
func BesidePlugin() (*Folder, error) {
	path, err := os.Executable()
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find the plugin's own folder: %w", err)
	}
	return &Folder{Path: filepath.Dir(path)}, nil
}

// For gives the build for an architecture, as Kubernetes or uname -m names it.
func (f *Folder) For(name string) (*Binary, error) {
	for _, arch := range architectures() {
		if name != arch.name && name != arch.uname {
			continue
		}
		binary, err := f.find(arch)
		if err != nil {
			return nil, f.howToBuild(err, arch)
		}
		return binary, nil
	}
	return nil, fmt.Errorf("podtriage is built for amd64 and arm64 nodes, not for %q", name)
}

// Any gives some build. Its error says how to make them all, since no node is known yet.
func (f *Folder) Any() (*Binary, error) {
	var problem error
	for _, arch := range architectures() {
		binary, err := f.find(arch)
		if err == nil {
			return binary, nil
		}
		if problem == nil || errors.Is(err, errDynamic) {
			problem = err
		}
	}
	return nil, f.howToBuild(problem, architectures()...)
}

var errDynamic = errors.New("is not static, as it was built with cgo, so it would not run in the app's image")

func (f *Folder) find(arch architecture) (*Binary, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if binary := f.read[arch]; binary != nil {
		return binary, nil
	}
	var problem error
	// A release has the first name, and go install on Linux gives the second.
	for _, path := range []string{f.pathFor(arch), filepath.Join(f.Path, "podtriage")} {
		binary, err := load(path, arch)
		if err == nil {
			if f.read == nil {
				f.read = map[architecture]*Binary{}
			}
			f.read[arch] = binary
			return binary, nil
		}
		mayBeForThisMachine := path != f.pathFor(arch) && !errors.Is(err, errDynamic)
		if !errors.Is(err, fs.ErrNotExist) && !mayBeForThisMachine {
			problem = cmp.Or(problem, err)
		}
	}
	return nil, cmp.Or(problem, fmt.Errorf("no podtriage for linux/%s lies beside the plugin", arch.name))
}

func (f *Folder) pathFor(arch architecture) string {
	return filepath.Join(f.Path, "podtriage-linux-"+arch.name)
}

func load(path string, arch architecture) (*Binary, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := elf.NewFile(bytes.NewReader(data))
	if err != nil || file.Machine != arch.machine {
		return nil, fmt.Errorf("%s is no whole program for linux/%s", path, arch.name)
	}
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return nil, fmt.Errorf("%s %w", path, errDynamic)
	}
	sum := sha256.Sum256(data)
	cheapSum := md5.Sum(data)
	return &Binary{Path: path, Data: data, MD5: hex.EncodeToString(cheapSum[:]), SHA256: hex.EncodeToString(sum[:])}, nil
}

func (f *Folder) howToBuild(problem error, wanted ...architecture) error {
	var commands []string
	for _, arch := range wanted {
		commands = append(commands, buildCommand(runtime.GOOS, arch.name, f.pathFor(arch)))
	}
	return fmt.Errorf("%w; name an image of podtriage with --image, or run this in podtriage's source: %s",
		problem, strings.Join(commands, "; "))
}

// buildCommand is for PowerShell on Windows.
func buildCommand(system, arch, path string) string {
	if system == "windows" {
		return fmt.Sprintf("$env:CGO_ENABLED=0; $env:GOOS='linux'; $env:GOARCH='%s'; go build -ldflags='-s -w' -o '%s' ./cmd/podtriage",
			arch, strings.ReplaceAll(path, "'", "''"))
	}
	return fmt.Sprintf("CGO_ENABLED=0 GOOS=linux GOARCH=%s go build -ldflags='-s -w' -o %s ./cmd/podtriage", arch, safetext.ShellWord(path))
}
