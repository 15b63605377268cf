package proctext

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const statText = "42 (a) b (c) S 7 42 41 34816 -1 4194368 310 0 0 0 10 5 40 5 20 0 2 0 1500 10485760 100 " +
	"18446744073709551615 1 1 0 0 0 0 0 0 0 0 0 0 -1 3 0 0 0 0 0\n"

func TestStatWithParenthesesInTheName(t *testing.T) {
	got, err := ParseStat([]byte(statText))
	want := Stat{
		PID: 42, Parent: 7, Group: 42, Session: 41, Name: "a) b (c", State: 'S', Terminal: 34816, Threads: 2,
		CPU: 150 * time.Millisecond, ChildrenCPU: 450 * time.Millisecond, Started: 15 * time.Second,
		RSSBytes: 100 * int64(os.Getpagesize()), BeforeExec: true, IsThread: true,
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference:\n%s", err, diff)
	}
	for _, broken := range []string{"", "42 (a)", statText[:60]} {
		if _, err := ParseStat([]byte(broken)); err == nil {
			t.Errorf("%q was accepted", broken)
		}
	}
}

func TestScanStatDoesNotAllocate(t *testing.T) {
	text := []byte(statText)
	if n := testing.AllocsPerRun(10, func() { _, _, _ = ScanStat(text) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestMounts(t *testing.T) {
	got := ParseMounts([]byte(`61 60 8:1 /a\040b /my\134data ro,relatime shared:1 - ext4 /dev/vda rw
broken
62 60 0:9 / /sys/fs/cgroup/cpu rw - cgroup  rw,cpu
`))
	want := []Mount{
		{ID: 61, Device: "8:1", Root: "/a b", Point: `/my\data`, Type: "ext4", Options: []string{"rw"}, ReadOnly: true},
		{ID: 62, Device: "0:9", Root: "/", Point: "/sys/fs/cgroup/cpu", Type: "cgroup", Options: []string{"rw", "cpu"}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(statText)
	f.Add("1 0 0:1 / /c ro - cgroup cgroup rw,cpu")
	f.Fuzz(func(t *testing.T, text string) {
		if stat, err := ParseStat([]byte(text)); err == nil && !strings.Contains(text, "("+stat.Name+")") {
			t.Errorf("the name %q is not in the text", stat.Name)
		}
		ParseMounts([]byte(text))
	})
}
