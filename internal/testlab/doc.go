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
// [Podtriage], [Plugin] and [Build] give the paths of static binaries that any
// user may run. [Eventually] waits for a condition.
//
// # What a test needs
//
// [Need], [NeedTool] and [NeedRoot] skip the test and say why. With
// PODTRIAGE_TEST_STRICT=1, as in CI, they fail it instead.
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
// A [Namespace] also has Listen, ListenPacket, Do (any code), Exec (any tool),
// Nft, Sysctl and SetResolvConf.
//
// # A pod without a cluster
//
// [NewPod] starts a process 1 in new PID and mount namespaces. A command with
// [Command.Pod] set enters from outside, as a debug container or an exec probe does:
//
//	pod := testlab.NewPod(t, testlab.Command{Program: "sleep", Args: []string{"600"}, Env: appEnv})
//	res := testlab.Run(t, testlab.Command{Pod: pod, Args: []string{"env"}})
package testlab
