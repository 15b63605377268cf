//go:build linux

package testlab

import (
	"os"
	"strings"
	"testing"
)

// The lab's emulated node. Other hosts see its pods' traffic come from VMIP.
const (
	VMName = "vm"
	VMIP   = "10.201.0.2"
)

const vmVariable = "PODTRIAGE_TEST_VM"

// NewVMCluster is [NewCluster] for a lab that the emulated node has joined.
// Its images are loaded into both nodes. A pod gets there by its nodeName.
func NewVMCluster(t testing.TB) *Cluster {
	t.Helper()
	Need(t, os.Getenv(vmVariable) == "1",
		"needs the emulated node; as root: scripts/lab up && scripts/lab vm up && %s=1 go test ./test/vm", vmVariable)
	c := joinLab(t, "privileged")
	c.hasVM = true
	return c
}

// OnVM runs a bash script as root on the emulated node and returns its output.
func (c *Cluster) OnVM(t testing.TB, script string) string {
	t.Helper()
	return strings.TrimSpace(runScript(t, c.lab.script, "vm", "run", "bash", "-ec", script))
}

// copyToVM hands an image from the lab's own node to the emulated one, unless that has it.
func (c *Cluster) copyToVM(t testing.TB, image string) {
	t.Helper()
	if strings.Contains(c.OnVM(t, "ctr -n k8s.io images list -q"), image) {
		return
	}
	for name := range strings.FieldsSeq(c.OnNode(t, "ctr", "-n", "k8s.io", "images", "list", "-q")) {
		if strings.HasSuffix(name, "/"+image) {
			const pipe = `"$0" run ctr -n k8s.io images export - "$1" | "$0" vm load /dev/stdin`
			runScript(t, "bash", "-o", "pipefail", "-c", pipe, c.lab.script, name)
			return
		}
	}
	t.Fatalf("the lab has no image %s", image)
}
