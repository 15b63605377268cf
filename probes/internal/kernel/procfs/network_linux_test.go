package procfs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

// netFiles makes a /proc with the processes 1 and 2. Folders of one group share their net/dev.
func netFiles(t *testing.T, groups ...[]string) FS {
	t.Helper()
	proc := t.TempDir()
	for _, folders := range groups {
		file := filepath.Join(t.TempDir(), "dev")
		err := os.WriteFile(file, nil, 0o644)
		for _, folder := range folders {
			net := filepath.Join(proc, folder, "net")
			err = errors.Join(err, os.MkdirAll(net, 0o755), os.Link(file, filepath.Join(net, "dev")))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return FS(proc)
}

func TestAnotherNetworkIsClaimedOnlyWhereTheKernelTells(t *testing.T) {
	for name, tc := range map[string]struct {
		proc FS
		same bool
		err  error
	}{
		"one namespace":  {netFiles(t, []string{"1", "1/task/1", "2"}), true, nil},
		"two namespaces": {netFiles(t, []string{"1", "1/task/1"}, []string{"2"}), false, nil},
		"gVisor":         {netFiles(t, []string{"1"}, []string{"1/task/1"}, []string{"2"}), false, errNetworkUnknown},
	} {
		if same, err := tc.proc.Process(1).SharesNetwork(tc.proc.Process(2)); same != tc.same || !errors.Is(err, tc.err) {
			t.Errorf("%s: got %v, %v; want %v, %v", name, same, err, tc.same, tc.err)
		}
	}
}
