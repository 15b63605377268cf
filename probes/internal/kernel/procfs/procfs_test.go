package procfs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"podtriage/internal/proctext"
)

const (
	statText   = "42 (a) b (c) S 7 42 41 34816 -1 4194560 95 0 0 0 12 3 40 5 20 0 2 0 1500 2695168 100 18446744073709551615 1 1 0 0\n"
	statusText = "Name:\tnginx\nTgid:\t42\nUid:\t101\t101\t0\t101\nGid:\t5\t5\t5\t5\nNSpid:\t4242\t1\nVmHWM:\t    1664 kB\n" +
		"CapPrm:\t00000000a80425fb\nCapEff:\t0000000000000400\n"
	limitsText = "Limit                     Soft Limit           Hard Limit           Units     \n" +
		"Max stack size            unlimited            unlimited            bytes     \n" +
		"Max open files            1024                 524288               files     \n"
	mountsText = "610 600 254:0 /var/lib/kubelet/pods/2ead7391/etc-hosts /etc/hosts rw - ext4 /dev/vda rw\n" +
		"611 600 254:0 /var/lib/docker/containers/abc/hostname /etc/hostname rw - ext4 /dev/vda rw\n" +
		"612 600 254:0 /var/lib/kubelet/pods/2ead7391/containers/web/5f64e8cd /dev/termination-log rw - ext4 /dev/vda rw\n"
)

func parseContainer(mountinfo string) Container {
	return containerOf(proctext.ParseMounts([]byte(mountinfo)))
}

func TestStatus(t *testing.T) {
	got, err := parseStatus(statusText)
	want := Status{
		ThreadGroup: 42, UID: IDs{101, 101, 0}, GID: IDs{5, 5, 5},
		PermittedCaps: 0xa80425fb, EffectiveCaps: 0x400, PeakRSSBytes: 1664 << 10, OwnPID: 1, Nested: true,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
}

func TestEmptyFilesAreErrorsNotZeros(t *testing.T) {
	if _, err := parseStatus(""); err == nil {
		t.Error("an empty status file was accepted")
	}
	if _, err := parseSoftLimit("", StackSize); err == nil {
		t.Error("an empty limits file was accepted")
	}
}

func TestHardLimit(t *testing.T) {
	if got, err := parseLimit("Max open files   1024   4096   files\n", OpenFiles, 1); err != nil || got != 4096 {
		t.Errorf("got %d, %v", got, err)
	}
}

func TestSoftLimit(t *testing.T) {
	for limit, want := range map[Limit]uint64{StackSize: Unlimited, OpenFiles: 1024} {
		if got, err := parseSoftLimit(limitsText, limit); err != nil || got != want {
			t.Errorf("%s = %d, %v; want %d", limit, got, err, want)
		}
	}
}

func TestContainer(t *testing.T) {
	if got, want := parseContainer(mountsText), (Container{PodUID: "2ead7391", Name: "web"}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestContainerWhereverTheKubeletKeepsItsPods(t *testing.T) {
	const uid = "0b1c2d3e-1111-2222-3333-444455556666"
	line := func(root string) string {
		return "612 600 254:0 " + root + " /dev/termination-log rw - ext4 /dev/vda rw\n"
	}
	for _, pods := range []string{"/var/lib/k0s/kubelet/pods", "/lib/kubelet/pods", "/pods", ""} {
		if got := parseContainer(line(pods + "/" + uid + "/containers/web/5f64e8cd")); got != (Container{uid, "web"}) {
			t.Errorf("under %q: got %+v", pods, got)
		}
	}
	if got := parseContainer(line("/docker/containers/abc/hostname")); got != (Container{}) {
		t.Errorf("Docker's own file gives %+v", got)
	}
}

func TestLargeFilesAreReadWhole(t *testing.T) {
	fs := FS(t.TempDir())
	path := fs.Process(1).Path("environ")
	environ := strings.Repeat("NAME=value\x00", 300_000)
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(environ), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := fs.Process(1).ReadFile("environ"); err != nil || len(got) != len(environ) {
		t.Errorf("read %d of %d bytes: %v", len(got), len(environ), err)
	}
}

func FuzzProcessFiles(f *testing.F) {
	for _, seed := range []string{statText, statusText, limitsText, mountsText} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if container := parseContainer(text); strings.Contains(container.Name, "/") {
			t.Errorf("the container name %q is a path", container.Name)
		}
		_, _ = parseStatus(text)
		_, _ = parseSoftLimit(text, OpenFiles)
	})
}
