package contract

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "podtriage/"

// A goPackage is what go list says of a package, as built for Linux.
type goPackage struct {
	ImportPath, Name, Dir, Export    string
	Imports, GoFiles, IgnoredGoFiles []string
}

// folder is the package's path within the module.
func (p goPackage) folder() string { return strings.TrimPrefix(p.ImportPath, module) }

// inProduct leaves out libraries, the test harness and tools.
func (p goPackage) inProduct() bool {
	return strings.HasPrefix(p.ImportPath, module) && !within(p.folder(), "test", "scripts")
}

// within reports whether a path is one of the folders, or below one.
func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

func listPackages(t *testing.T, args ...string) []goPackage {
	t.Helper()
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-json"}, args...)...)
	list.Dir = root
	list.Env = append(os.Environ(), "GOOS=linux")
	list.Stderr = t.Output()
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var pkg goPackage
		if err := decoder.Decode(&pkg); err != nil {
			t.Fatal(err)
		}
		if pkg.inProduct() {
			_, _ = os.ReadDir(pkg.Dir) // go test keeps a result until a file that the test itself looked at changes
		}
		packages = append(packages, pkg)
	}
	return packages
}

func productPackages(t *testing.T) []goPackage {
	t.Helper()
	return slices.DeleteFunc(listPackages(t, "./..."), func(p goPackage) bool { return !p.inProduct() })
}
