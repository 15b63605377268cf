package contract

import (
	"slices"
	"strings"
	"testing"
)

// layers lists the top folders, each before those that may import it.
var layers = []string{"internal", "probes", "checks", "internal/lanes", "internal/view", "tui", "cmd", "scripts", "test"}

func layerOf(folder string) int {
	for i, layer := range slices.Backward(layers) { // so that internal/lanes comes before internal
		if within(folder, layer) {
			return i
		}
	}
	return -1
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

var (
	dataPackages = []string{"probes/record", "checks/report"}
	// sharedBySensors are the folders of probes/internal that are no sensor.
	sharedBySensors = []string{"probes/internal/kernel", "probes/internal/run", "probes/internal/shared"}
	// readersOfRecords judge or show what was measured, and measure nothing.
	readersOfRecords = []string{"checks", "internal/view", "cmd/internal/render", "cmd/internal/webpage", "cmd/internal/diff", "cmd/internal/fleet"}
)

// sensorOf names the sensor that a folder is part of, if any.
func sensorOf(folder string) string {
	rest, found := strings.CutPrefix(folder, "probes/internal/")
	if !found || within(folder, sharedBySensors...) {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// What sensors share may import no sensor either, or it would tie them together.
func TestNoSensorImportsAnother(t *testing.T) {
	forEachImport(t, func(importer, imported string) {
		sensor := sensorOf(imported)
		if sensor != "" && sensor != sensorOf(importer) && within(importer, "probes/internal") {
			t.Errorf("%s must not import %s, a part of the sensor %s", importer, imported, sensor)
		}
	})
}

func TestChecksAndViewsNeedOnlyTheRecords(t *testing.T) {
	forEachImport(t, func(importer, imported string) {
		if within(importer, readersOfRecords...) && within(imported, "probes") && imported != "probes/record" {
			t.Errorf("%s must not import %s; use probes/record", importer, imported)
		}
	})
}

func TestDataPackagesStandAlone(t *testing.T) {
	forEachImport(t, func(importer, imported string) {
		if slices.Contains(dataPackages, importer) && !slices.Contains(dataPackages, imported) {
			t.Errorf("%s is data only, and must not import %s", importer, imported)
		}
	})
}

// notResources are the folders of checks/internal that judge no resource of their own.
var notResources = []string{"shared", "advice", "budget", "code", "diagnose", "containers", "mesh", "windows"}

// resourceOf names the resource whose checks a folder holds, if any.
func resourceOf(folder string) string {
	rest, found := strings.CutPrefix(folder, "checks/internal/")
	if !found || within(rest, notResources...) {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// Only package checks, which lists them all, may import a resource.
func TestNoResourceImportsAnother(t *testing.T) {
	forEachImport(t, func(importer, imported string) {
		resource := resourceOf(imported)
		if resource != "" && resource != resourceOf(importer) && importer != "checks" {
			t.Errorf("%s must not import %s; move what they share to checks/internal/shared", importer, imported)
		}
	})
}
