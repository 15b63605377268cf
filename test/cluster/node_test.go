//go:build linux

package cluster

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/probes/record"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const nodeProbingPods = 10

// nodeProbeRuns counts, in the pods' own logs, the probe runs between two times.
// A loaded node runs fewer than the spec says, so the spec is not the truth.
func nodeProbeRuns(t *testing.T, c *testlab.Cluster, pods []string, from, to time.Time) (runs int) {
	t.Helper()
	for _, pod := range pods {
		for line := range strings.Lines(c.Kubectl(t, "logs", "--timestamps", pod)) {
			stamp, _, _ := strings.Cut(line, " ")
			at, err := time.Parse(time.RFC3339Nano, stamp)
			if err != nil {
				t.Fatal(err)
			}
			if at.After(from) && at.Before(to) {
				runs++
			}
		}
	}
	return runs
}

func TestNodeMeasuresTheExecRate(t *testing.T) {
	c := testlab.NewCluster(t)
	c.Image(t)
	var apps []testlab.App
	var pods []string
	for i := range nodeProbingPods {
		pods = append(pods, "probed-"+strconv.Itoa(i))
		apps = append(apps, testlab.App{
			Name: pods[i], Root: true,
			Container: `readinessProbe: {exec: {command: [sh, -c, "echo run >/proc/1/fd/1"]}, periodSeconds: 1, timeoutSeconds: 30}`,
		})
	}
	c.StartApps(t, apps...)
	c.WaitReady(t, pods...)

	res := c.Debug(t, testlab.Debug{Pod: "node/" + testlab.NodeName, Profile: "general", Args: []string{"node", "-o", "json"}})
	rep := verdict.Parse(t, res.Stdout)
	node := rep.Measurements.Node
	load := rep.Want(t, "node.exec-load", "node", report.Warning, report.Info, report.Unknown)
	end := rep.StartedAt.Add(time.Duration(rep.Measurements.ElapsedS * float64(time.Second)))
	want := float64(nodeProbeRuns(t, c, pods, end.Add(-time.Duration(node.WatchedS*float64(time.Second))), end)) / node.WatchedS
	got := load.Figures["execs_per_second"]
	t.Logf("%.2f execs a second; the pods logged %.2f\n%s", got, want, strings.Join(load.Evidence, "\n"))
	if want == 0 || math.Abs(got-want) > 0.15*want {
		t.Errorf("measured %.2f execs a second, and the pods logged %.2f", got, want)
	}
	if busiest := node.ExecLoad.Busiest[0]; busiest.Namespace != c.Namespace || !strings.HasPrefix(busiest.Pod, "probed-") || busiest.Container != "app" {
		t.Errorf("the busiest container is %+v", busiest)
	}
	for _, daemon := range []string{"kubelet", "containerd", "shims"} {
		if !strings.Contains(fmt.Sprint(load.Evidence), daemon) || load.Figures["daemon_cores"] <= 0 {
			t.Errorf("no CPU time for %s: %v", daemon, load.Evidence)
		}
	}
	rep.Want(t, "node.conntrack", "node", report.OK)
	rep.Want(t, "node.snat", "node", report.Unknown)
}

func TestPluginCountsAndNamesANodesExecs(t *testing.T) {
	c := testlab.NewCluster(t)
	c.Image(t)
	c.StartApps(t, testlab.App{
		Name: "probed", Root: true,
		Container: `readinessProbe: {exec: {command: [sh, -c, "echo run >/proc/1/fd/1"]}, periodSeconds: 1, timeoutSeconds: 30}`,
	})
	c.WaitReady(t, "probed")
	rep := verdict.Parse(t, pluginRun(t, c, "node/"+testlab.NodeName, "-o", "json").Stdout)
	node := rep.Measurements.Node
	end := rep.StartedAt.Add(time.Duration(rep.Measurements.ElapsedS * float64(time.Second)))
	want := nodeProbeRuns(t, c, []string{"probed"}, end.Add(-time.Duration(node.WatchedS*float64(time.Second))), end)
	at := slices.IndexFunc(node.ExecLoad.Busiest, func(b record.ContainerExecs) bool { return b.Namespace == c.Namespace })
	const atTheEdges = 2
	if at < 0 || want == 0 || math.Abs(float64(node.ExecLoad.Busiest[at].Execs-want)) > atTheEdges {
		t.Errorf("the pod logged %d runs, and the busiest are %+v", want, node.ExecLoad.Busiest)
	}
	pluginWantText(t, fmt.Sprint(rep.Get(t, "node.exec-load", "node").Evidence), c.Namespace+"/probed, container app", "containerd")
}

// The neighbour never sleeps, so it uses what its limit allows. The test ranks the whole node, and runs alone.
func TestPluginNamesANodesBusiestPod(t *testing.T) {
	const limitCores = 0.3
	c := testlab.NewCluster(t)
	c.StartApps(t, testlab.App{Name: "idle"}, testlab.App{
		Name: "neighbour", Command: []string{"sh", "-c", "while :; do :; done"},
		Container: fmt.Sprintf("resources: {limits: {cpu: %v}}", limitCores),
	})
	rep := verdict.Parse(t, pluginRun(t, c, "node/"+testlab.NodeName, "-o", "json", "--", "-d", "5s").Stdout)
	pods := rep.Want(t, "node.pods", "node", report.OK, report.Info)
	pluginWantText(t, pods.Summary, c.Namespace+"/neighbour uses most")
	if ranking := strings.Join(pods.Evidence, "\n"); strings.Contains(ranking, c.Namespace+"/podtriage-") {
		t.Errorf("podtriage's own pod is ranked:\n%s", ranking)
	}
	if cores := pods.Figures["top_pod_cores"]; math.Abs(cores-limitCores) > limitCores/3 {
		t.Errorf("it used %v cores, at a limit of %v", cores, limitCores)
	}
}

func TestNodeCommandsFromAPodReachTheNode(t *testing.T) {
	c := testlab.NewCluster(t)
	c.StartApps(t, testlab.App{Name: "app"})
	res := c.Debug(t, testlab.Debug{Pod: "app", Target: "app", Args: []string{"node", "-o", "json"}})
	res.WantExit(t, 3)
	inPod := verdict.Parse(t, res.Stdout)

	commands := map[string]*testlab.Process{}
	for _, id := range []string{"node.conntrack", "node.snat"} {
		command := verdict.Commands(inPod.Want(t, id, "node", report.Unknown))[0]
		commands[id] = testlab.Start(t, c.Command(t, "bash", "-c", command+" -d 3s -o json"))
	}
	for id, command := range commands {
		res := command.Wait(t)
		_, rest, created := strings.Cut(res.Stdout+res.Stderr, "Creating debugging pod ")
		if !created {
			t.Fatalf("the command of %s made no pod: %+v", id, res)
		}
		pod, _, _ := strings.Cut(rest, " ")
		rep := verdict.Parse(t, c.AwaitExit(t, pod, "debugger").Stdout)
		rep.Want(t, id, "node", report.OK, report.Info)
		if id != "node.snat" {
			continue
		}
		// The node's own tool has the right count.
		rules := c.OnNode(t, "iptables-save", "-t", "nat")
		fullyRandom := strings.Count(rules, "-j MASQUERADE --random-fully")
		if snat := rep.Measurements.Node.SNAT; fullyRandom == 0 || snat.Total-snat.NotFullyRandom < fullyRandom || snat.NotFullyRandom == 0 {
			t.Errorf("read %+v from:\n%s", snat, rules)
		}
	}
}

func TestDNSOfAHealthyPod(t *testing.T) {
	c := testlab.NewRestrictedCluster(t)
	c.StartApps(t, testlab.App{Name: "app"})
	const api = "kubernetes.default.svc.cluster.local"
	rep := verdict.Parse(t, c.Debug(t, testlab.Debug{Pod: "app", Target: "app", Args: []string{"dns", "-o", "json"}}).Stdout)
	rep.Want(t, "dns.answer", api, report.OK)
	rep.Want(t, "dns.loss", api, report.OK)
	rep.WantFigure(t, "dns.search-path", api, "wasted_queries", 6)
	rep.WantNoAlarm(t)
}
