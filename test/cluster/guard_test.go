//go:build linux

package cluster

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/probes/record"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// anyReport takes an incomplete report too.
func (u *installed) anyReport(t *testing.T, args ...string) verdict.Report {
	t.Helper()
	res := u.run(t, append([]string{"-o", "json"}, args...)...)
	if res.Stdout == "" {
		t.Fatalf("no report: %s", res.Stderr)
	}
	return verdict.Parse(t, res.Stdout)
}

// tightReport runs the plugin on a pod that must come to no harm, and get so many debug containers.
func (u *installed) tightReport(t *testing.T, pod string, containers int, args ...string) (rep verdict.Report) {
	t.Helper()
	added := u.WantUnharmed(t, pod, func() { rep = u.anyReport(t, append([]string{pod}, args...)...) })
	if len(added) != containers {
		t.Errorf("%s has the debug containers %v, want %d: %+v", pod, added, containers, rep.Measurements.Headroom)
	}
	return rep
}

func inParallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

func TestPluginLeavesATightPodAlone(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewCluster(t))
	for _, free := range []int{1, 3, 6, 8, 12, 16} {
		pod := fmt.Sprint("free-", free)
		u.CreateApps(t, u.TightApp(t, pod, "anonymous", free))
		inParallel(t, pod, func(t *testing.T) {
			// At 16 MiB either answer is right, as long as the app comes to no harm.
			var rep verdict.Report
			added := u.WantUnharmed(t, pod, func() { rep = u.anyReport(t, pod) })
			if free == 16 {
				return
			}
			rep.WantDiagnosis(t, report.CauseMemoryLimit, "")
			got := rep.Get(t, "run.memory", "app").Figures["free_bytes"] / (1 << 20)
			if len(added) > 0 || rep.Complete || math.Abs(got-float64(free)) > 3 {
				t.Errorf("added %v, complete: %v, and found %.1f MiB free", added, rep.Complete, got)
			}
		})
	}
	u.CreateApps(t, u.TightApp(t, "cache", "cache", 2), u.TightApp(t, "shared", "shared", 4))
	inParallel(t, "page cache is room", func(t *testing.T) {
		u.tightReport(t, "cache", 1, "--", "env").Want(t, "env.service-links", "app", report.OK)
	})
	inParallel(t, "shared memory is not", func(t *testing.T) {
		u.tightReport(t, "shared", 0).WantDiagnosis(t, report.CauseMemoryLimit, "")
	})
}

func TestPluginCountsEachDebugContainer(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewCluster(t))
	withSidecar := func(name string, free int) testlab.App {
		app := u.TightApp(t, name, "anonymous", free)
		app.Labels = map[string]string{"app": "web"}
		app.Spec += fmt.Sprintf(`initContainers: [{name: proxy, restartPolicy: Always, image: %q, imagePullPolicy: Never,
  securityContext: {runAsUser: 7, runAsGroup: 7}, resources: {limits: {memory: 12Mi}}}]`, testlab.BusyboxImage)
		return app
	}
	containers := map[string]int{"room-for-none": 0, "room-for-one": 1, "room-for-two": 2}
	u.CreateApps(t, withSidecar("room-for-none", 13), withSidecar("room-for-one", 26), withSidecar("room-for-two", 44))
	u.WaitReady(t, "room-for-none", "room-for-one", "room-for-two")

	res := u.run(t, "-l", "app=web", "--verbose", "--", "app", "-d", "1s")
	pluginWantText(t, res.Stdout, "memory-limit", "too little free memory for one more debug container")
	for pod, want := range containers {
		if added := u.WantUnharmed(t, pod, func() {}); len(added) != want {
			t.Errorf("%s has the debug containers %v", pod, added)
		}
	}
}

func TestPluginGuardsMemoryWithoutTheKubeletsStatistics(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewCluster(t))
	const limit = "resources: {limits: {memory: 64Mi}}\n"
	u.CreateApps(t, u.TightApp(t, "tight", "anonymous", 3), u.TightApp(t, "ordinary", "anonymous", 40), testlab.App{
		Name: "killed", Image: u.ImageWith(t, sickAppPackage),
		Spec: "volumes: [{name: data, emptyDir: {}}]", Container: limit + "volumeMounts: [{name: data, mountPath: /data}]",
		Command: []string{"sh", "-c", "[ -e /data/once ] && exec sickapp; touch /data/once; exec sickapp -memory 200"},
	})
	noCat := u.TightApp(t, "no-cat", "anonymous", 12)
	noCat.Command[0] = "/bin/tightapp"
	noCat.Container = strings.Replace(noCat.Container, "env: [", "env: [{name: PATH, value: /nowhere}, ", 1)
	u.CreateApps(t, noCat)
	user := kubeconfigWithNoRights(t, u.Cluster)
	grant(t, u.Cluster, user, "get", "pods", "")
	grant(t, u.Cluster, user, "get", "pods", "log")
	grant(t, u.Cluster, user, "patch", "pods", "ephemeralcontainers")
	asUser := []string{"--kubeconfig", user, "--", "env"}

	// With an image and no right to exec, nothing tells the free memory.
	blind := u.tightReport(t, "ordinary", 1, append([]string{"--image", u.Image(t)}, asUser...)...)
	if !blind.Complete || blind.Measurements.Headroom.Source != "" {
		t.Errorf("complete: %v, with %+v", blind.Complete, blind.Measurements.Headroom)
	}

	grant(t, u.Cluster, user, "create", "pods", "exec")
	u.tightReport(t, "tight", 0, asUser...).WantDiagnosis(t, report.CauseMemoryLimit, "")
	// With no cat in its image, the debug container looks before it gets the binary.
	u.tightReport(t, "no-cat", 1, asUser...).WantDiagnosis(t, report.CauseMemoryLimit, "")
	read := u.tightReport(t, "ordinary", 2, asUser...)
	if !read.Complete || read.Measurements.Headroom.Source != record.FromCgroup {
		t.Errorf("complete: %v, with %+v", read.Complete, read.Measurements.Headroom)
	}

	testlab.Eventually(t, "the app to be back", func() bool {
		status := u.Kubectl(t, "get", "pod", "killed", "-o", "jsonpath={.status.containerStatuses[0].restartCount} {.status.containerStatuses[0].ready}")
		return status == "1 true"
	})
	atRisk := u.anyReport(t, append([]string{"killed"}, asUser...)...)
	pluginWantText(t, atRisk.Want(t, "run.memory", "app", report.Unknown).Fix, "--force")
	if added := u.Kubectl(t, "get", "pod", "killed", "-o", "jsonpath={.spec.ephemeralContainers}"); added != "" {
		t.Errorf("a pod that was OOM-killed before got %s", added)
	}
	u.anyReport(t, append([]string{"killed", "--force"}, asUser...)...).Want(t, "env.service-links", "app", report.OK)
}

func TestPluginSaysThatItMayHaveCausedARestart(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewCluster(t))
	// The app ends when podtriage starts beside it.
	u.StartApps(t, testlab.App{Name: "web", Command: []string{"sh", "-c", "until pidof podtriage; do sleep 0.2; done; exit 9"}})
	rep := u.anyReport(t, "web")
	if len(rep.Diagnoses) == 0 || !strings.Contains(rep.Diagnoses[0].Summary, "the run may have caused this restart") {
		t.Errorf("the app alone is blamed:\n%s", rep)
	}
}
