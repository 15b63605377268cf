// Package testlab runs the real binaries against real faults. It is for tests
// on Linux. Every helper ends the test on failure and cleans up after itself.
//
// # The binary
//
// [Run] and [Start] run podtriage, or another [Command.Program], with exactly
// the given environment and with no capabilities:
//
//	res := testlab.Run(t, testlab.Command{Args: []string{"env", "-o", "json"}, Env: []string{testlab.Path}})
//	res.WantExit(t, 0) // also res.Stdout, res.Stderr, res.ExitCode
//
// Package podtriage/test/testlab/verdict decodes and checks the JSON report.
// [Podtriage], [Plugin] and [Build] give the paths of static binaries that any
// user may run. [Eventually] waits for a condition.
//
// # What a test needs
//
// [Need], [NeedTool] and [NeedRoot] skip the test and say why. With
// PODTRIAGE_TEST_STRICT=1, as in CI, they fail it instead.
//
// # Sharing the machine
//
// Most tests wait, so they start with [Parallel] and run many at a time. [Quiet] is for one that
// times a process, and [Slow] leaves one out of -short. The package's TestMain calls [Main].
//
// # Networks
//
// [Isolate] runs the test again in a child process that has its own network
// and mounts, through a user namespace unless the user is root. Only there can
// a test make a [Network], a [Namespace] or a [Pod]:
//
//	if !testlab.Isolate(t) {
//		return // the child ran the test
//	}
//	lab := testlab.NewNetwork(t) // lab.Client - lab.Router - lab.Server
//	lab.Server.Accept(t, ":8000")
//	lab.Router.Filter(t, "forward", `tcp flags == syn numgen inc mod 20 == 10 counter drop comment "syn"`)
//	res := testlab.Run(t, testlab.Command{Net: lab.Client, Args: []string{"connect", testlab.ServerIP + ":8000"}})
//	dropped := lab.Router.Counter(t, "syn")
//
// A [Namespace] also has Listen, ListenPacket, Dial, Do (any code), Exec (any tool),
// Nft, Sysctl and SetResolvConf.
//
// # A pod without a cluster
//
// [NewPod] starts a process 1 in new PID and mount namespaces. A command with
// [Command.Pod] set enters from outside, as a debug container or an exec probe does:
//
//	pod := testlab.NewPod(t, testlab.Command{Program: "sleep", Args: []string{"600"}, Env: appEnv})
//	res := testlab.Run(t, testlab.Command{Pod: pod, Args: []string{"env"}})
//
// # The cluster
//
// With PODTRIAGE_TEST_CLUSTER=1, [NewCluster] and [NewRestrictedCluster] give a
// test a Kubernetes namespace of its own in the lab of scripts/lab. One test
// process at a time has the lab; its tests may be parallel.
//
//	c := testlab.NewRestrictedCluster(t)
//	c.CreateServices(t, 1250)
//	c.StartApps(t, testlab.App{Name: "web", Spec: "enableServiceLinks: false"})
//	c.Outside.Accept(t, ":8000")
//	c.Node.Filter(t, "forward", "ip saddr "+c.PodIP(t, "web")+` tcp flags == syn counter comment "syn"`)
//	res := c.Debug(t, testlab.Debug{Pod: "web", Target: "app", Args: []string{"-o", "json", testlab.OutsideIP + ":8000"}})
//
// [Cluster.Image] is podtriage's image, built from the Dockerfile, and
// [Cluster.ImageWith] one that holds a test's own Go server. [Cluster.Command]
// runs anything as from a laptop with kubectl, the plugin included:
//
//	res := testlab.Run(t, c.Command(t, testlab.Plugin(t), "web"))
//
// See also Apply, WaitReady, Kubectl, OnNode, StartDebug and, for a terminal, Cmd.
package testlab
