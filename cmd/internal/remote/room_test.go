package remote

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

const mib = 1 << 20

func limitedPod(t *testing.T, status string) *manifest.Pod {
	t.Helper()
	return podOf(t, `metadata: {name: web, uid: a-b}, spec: {containers: [{name: app, resources: {limits: {memory: 64Mi}}}]},
		status: {phase: Running, containerStatuses: [{name: app, state: {running: {startedAt: "2020-01-01T00:00:00Z"}}, `+status+`}]}`)
}

func TestThePodsLimitIsTheKubelets(t *testing.T) {
	limited := func(name string, size int, more string) string {
		return fmt.Sprintf("{name: %s, resources: {limits: {memory: %dMi}}, %s}", name, size, more)
	}
	app := "containers: [" + limited("app", 64, "") + "]"
	const resizePending = "}, status: {containerStatuses: [{name: app, resources: {limits: {memory: 48Mi}}}]"
	for spec, want := range map[string]int64{
		app: 64,
		app + ", initContainers: [" + limited("proxy", 32, "restartPolicy: Always") + "]":                                 96,
		app + ", initContainers: [" + limited("proxy", 32, "restartPolicy: Always") + ", " + limited("db", 100, "") + "]": 132,
		app + ", initContainers: [{name: unlimited}]":                                                                     0,
		"containers: [{name: app}], resources: {limits: {memory: 80Mi}}":                                                  80,
		app + resizePending: 48,
	} {
		if got := podMemoryLimit(podOf(t, "spec: {"+spec+"}")); got != want*mib {
			t.Errorf("%s: got %d MiB, want %d", spec, got/mib, want)
		}
	}
}

func TestTheGuardsDecision(t *testing.T) {
	told := func(source record.HeadroomSource, least, most int64, knowsCache bool) *usage {
		return &usage{
			source: source, limit: 64 * mib, least: least * mib, most: most * mib, knowsCache: knowsCache,
			containers: []record.ContainerUse{{Name: "app", WorkingSetBytes: most * mib, LimitBytes: 64 * mib}},
		}
	}
	cgroup := func(held int64) *usage { return told(record.FromCgroup, held, held, true) }
	const oomKilled = "lastState: {terminated: {reason: OOMKilled}}"
	for name, c := range map[string]struct {
		status       string
		seen, cgroup *usage
		fits         int
		execs, blind bool
	}{
		"the kubelet shows room":                     {seen: told(record.FromKubelet, 10, 12, false), fits: 3},
		"also after an OOM kill":                     {status: oomKilled, seen: told(record.FromKubelet, 10, 12, false), fits: 3},
		"the kubelet shows none":                     {seen: told(record.FromKubelet, 61, 63, false)},
		"shared memory fills it":                     {seen: told(record.FromKubelet, 62, 63, true)},
		"kernel memory may fill it":                  {seen: told(record.FromKubelet, 5, 63, true)},
		"an older kubelet, and it is cache":          {seen: told(record.FromKubelet, 5, 63, false), cgroup: cgroup(6), fits: 3, execs: true},
		"an older kubelet, and it is shared memory":  {seen: told(record.FromKubelet, 5, 63, false), cgroup: cgroup(61), execs: true},
		"an older kubelet, and no cat":               {seen: told(record.FromKubelet, 5, 63, false), fits: 3, execs: true},
		"the metrics server shows room":              {seen: told(record.FromMetricsAPI, 0, 40, false), fits: 1},
		"its working set is mostly cache":            {seen: told(record.FromMetricsAPI, 0, 58, false), cgroup: cgroup(6), fits: 3, execs: true},
		"its working set leaves no room for an exec": {seen: told(record.FromMetricsAPI, 0, 63, false), cgroup: cgroup(6)},
		"no source, and a full cgroup":               {cgroup: cgroup(60), execs: true},
		"no source, and an OOM kill":                 {status: oomKilled, cgroup: cgroup(6)},
		"no source, and no cat":                      {fits: 1, execs: true, blind: true},
	} {
		execs := false
		request := roomRequest{pod: limitedPod(t, c.status), app: "app", wanted: 1}
		request.readCgroups = func(containers []manifest.Container) *usage {
			if execs = len(containers) > 0; execs {
				return c.cgroup
			}
			return nil
		}
		if got := request.decide(c.seen); got.fits != c.fits || got.blind != c.blind || execs != c.execs {
			t.Errorf("%s: %d fit, blind: %v, exec: %v", name, got.fits, got.blind, execs)
		}
	}
}

func TestASampleFromAPodsFirstMomentsDoesNotCount(t *testing.T) {
	for second, counts := range map[string]bool{"00": false, "15": true} {
		var summary statsSummary
		sample := `{"pods": [{"podRef": {"uid": "a-b"}, "memory": {"time": "2020-01-01T00:00:` + second + `Z", "rssBytes": 0}}]}`
		if err := json.Unmarshal([]byte(sample), &summary); err != nil {
			t.Fatal(err)
		}
		if got := summary.usageOf(limitedPod(t, "")); (got != nil) != counts {
			t.Errorf("at second %s: %+v", second, got)
		}
	}
}

func TestOnlyThePodsOwnCgroupIsTakenFromCadvisor(t *testing.T) {
	for _, group := range []string{"/kubepods/poda-b", "/kubepods.slice/kubepods-poda_b.slice"} {
		metrics := `container_memory_rss{id="` + group + `",pod="web"} 1e+06 1798753360726` + "\n" +
			`container_memory_rss{id="` + group + `/container",pod="web"} 7 1798753360726` + "\n"
		if got, err := podMemoryMetrics(strings.NewReader(metrics), limitedPod(t, "")); err != nil || got["rss"] != 1e6 {
			t.Errorf("%s: %v, %v", group, got, err)
		}
	}
}

func TestUnreclaimableBytes(t *testing.T) {
	for files, want := range map[string]int64{
		"100\nanon 10\nfile 80\nshmem 30\ninactive_file 20\nactive_file 30\nslab_reclaimable 5\n": 45,
		"100\ninactive_file 1\nactive_file 1\ntotal_inactive_file 20\ntotal_active_file 30\n":     50,
		"anon 10\nactive_file 30\n": -1, // the node's root group, as a privileged container sees it
		"":                          -1,
	} {
		if got, known := unreclaimableBytes(files); known != (want >= 0) || known && got != want {
			t.Errorf("%q: got %d, %v", files, got, known)
		}
	}
}

func TestAPacedUploadSavesNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader := paced(context.Background(), strings.NewReader(string(slices.Repeat([]byte{0}, 4*mib))), mib)
		time.Sleep(time.Minute)
		began := time.Now()
		if n, err := io.Copy(io.Discard, reader); err != nil || n != 4*mib || time.Since(began).Round(100*time.Millisecond) != 4*time.Second {
			t.Errorf("%d bytes in %v: %v", n, time.Since(began), err)
		}
	})
}
