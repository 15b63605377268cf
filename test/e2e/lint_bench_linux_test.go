package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// lintListText is a List as kubectl prints it, cut around its one item.
type lintListText struct{ head, item, separator, tail string }

// lintRealList reads what `kubectl get pods -o yaml` printed for a running pod of two containers.
func lintRealList(b *testing.B, format string) lintListText {
	b.Helper()
	data, err := os.ReadFile("testdata/lint/pods.yaml")
	if err != nil {
		b.Fatal(err)
	}
	opener, separator, closer := "items:\n", "", "kind: List"
	if format == "json" {
		var list any
		if err = yaml.Unmarshal(data, &list); err == nil {
			data, err = json.MarshalIndent(list, "", "    ")
		}
		if err != nil {
			b.Fatal(err)
		}
		opener, separator, closer = "\"items\": [\n", ",\n", "\n    ],"
	}
	head, rest, _ := strings.Cut(string(data), opener)
	item, tail, _ := strings.Cut(rest, closer)
	return lintListText{head + opener, item, separator, closer + tail}
}

// write makes pods of 4 replicas a Deployment, in 20 namespaces and on 100 nodes.
func (l lintListText) write(b *testing.B, pods int) (path string, size int) {
	b.Helper()
	file, err := os.Create(filepath.Join(b.TempDir(), "list"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	out, before := bufio.NewWriter(file), l.head
	for i := range pods {
		n, _ := out.WriteString(before + strings.NewReplacer(
			"checkout", fmt.Sprint("checkout", i/4), "lsvqh", fmt.Sprint(i), "shop", fmt.Sprint("shop", i/4%20), "node-0", fmt.Sprint("node-", i%100),
		).Replace(l.item))
		before, size = l.separator, size+n
	}
	_, _ = out.WriteString(l.tail) // Flush reports any error.
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
	return file.Name(), size
}

// BenchmarkLint runs the real binary. The target is 10,000 pods in under 5 s and 300 MB.
func BenchmarkLint(b *testing.B) {
	binary := testlab.Podtriage(b)
	for _, format := range []string{"json", "yaml"} {
		for _, pods := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d-pods", format, pods), func(b *testing.B) {
				path, size := lintRealList(b, format).write(b, pods)
				var peakKiB int64
				var cpuS float64
				for b.Loop() {
					cmd := exec.Command(binary, "lint", "-o", "json", "--fail-on", "never", path)
					out, err := cmd.Output()
					if err != nil {
						b.Fatal(err)
					}
					verdict.Parse(b, string(out)).WantFigure(b, "lint.exec-probes", "cluster", "exec_probes", 2*pods)
					peakKiB = max(peakKiB, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
					cpuS += (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
				}
				b.ReportMetric(float64(size)/1e6, "input-MB")
				b.ReportMetric(float64(peakKiB)*1024/1e6, "peak-MB")
				b.ReportMetric(cpuS/float64(b.N), "cpu-s/op")
			})
		}
	}
}
