//go:build linux

package testlab

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// BusyboxImage has busybox and bash, and sleeps unless it is given a command.
const BusyboxImage = "lab/busybox:latest"

// Image returns the name of this checkout's image, built from the Dockerfile and loaded into the lab.
func (c *Cluster) Image(t testing.TB) string {
	t.Helper()
	return c.loadOnce(t, "podtriage", []string{Podtriage(t), filepath.Join(Root(t), "Dockerfile")}, func(name string) {
		archive := filepath.Join(t.TempDir(), "image.tar")
		runScript(t, filepath.Join(Root(t), "scripts", "image"), "--tag", name, archive)
		runScript(t, c.lab.script, "load", archive)
	})
}

// ImageWith returns the name of [BusyboxImage] with one more program on its
// PATH: the main package pkg, as for [Build], under its folder's name.
func (c *Cluster) ImageWith(t testing.TB, pkg string) string {
	t.Helper()
	binary := Build(t, pkg)
	return c.loadOnce(t, "lab/"+filepath.Base(binary), []string{binary}, func(name string) {
		dir := t.TempDir()
		content, err := os.ReadFile(binary)
		must(t, err)
		must(t, os.Mkdir(filepath.Join(dir, "bin"), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, "bin", filepath.Base(binary)), content, 0o755))
		runScript(t, c.lab.script, "image", name, dir)
	})
}

// ImageWithNoShell returns the name of [BusyboxImage] with its shells deleted.
func (c *Cluster) ImageWithNoShell(t testing.TB) string {
	t.Helper()
	return c.loadOnce(t, "lab/no-shell", []string{c.lab.script}, func(name string) {
		dir := t.TempDir()
		must(t, os.Mkdir(filepath.Join(dir, "bin"), 0o755))
		for _, shell := range []string{"sh", "ash", "bash"} {
			must(t, os.WriteFile(filepath.Join(dir, "bin", ".wh."+shell), nil, 0o644)) // a layer's way to delete
		}
		runScript(t, c.lab.script, "image", name, dir)
	})
}

var images = struct {
	sync.Mutex
	byRepository map[string]string
}{byRepository: map[string]string{}}

// loadOnce tags an image by its inputs' contents, so that several checkouts can
// share the lab, and calls load only if the lab lacks that tag.
func (c *Cluster) loadOnce(t testing.TB, repository string, inputs []string, load func(name string)) string {
	t.Helper()
	images.Lock()
	defer images.Unlock()
	if name, ok := images.byRepository[repository]; ok {
		return name
	}
	var digests string
	for _, input := range inputs {
		content, err := os.ReadFile(input)
		must(t, err)
		digests += digest(string(content))
	}
	name := repository + ":" + digest(digests)
	if !strings.Contains(c.OnNode(t, "ctr", "-n", "k8s.io", "images", "list", "-q"), name) {
		load(name)
	}
	if c.hasVM {
		c.copyToVM(t, name)
	}
	images.byRepository[repository] = name
	return name
}
