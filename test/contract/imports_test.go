package contract

import (
	"slices"
	"strings"
	"testing"
)

// layers lists the top folders, each before those that may import it.
var layers = []string{"internal", "probes", "checks", "tui", "cmd", "scripts", "test"}

func layerOf(folder string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return within(folder, layer) })
}

// forEachImport visits the product's imports of our own packages, both by their folders.
func forEachImport(t *testing.T, visit func(importer, imported string)) {
	t.Helper()
	for _, pkg := range productPackages(t) {
		for _, path := range pkg.Imports {
			if strings.HasPrefix(path, module) {
				visit(pkg.folder(), strings.TrimPrefix(path, module))
			}
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	forEachImport(t, func(importer, imported string) {
		if layerOf(imported) > layerOf(importer) {
			t.Errorf("%s must not import %s", importer, imported)
		}
	})
}

func TestOnlyTheScreenImportsItsLibrary(t *testing.T) {
	for _, pkg := range productPackages(t) {
		for _, path := range pkg.Imports {
			if within(path, "github.com/charmbracelet") && !within(pkg.folder(), "tui") {
				t.Errorf("%s must not import %s", pkg.folder(), path)
			}
		}
	}
}
