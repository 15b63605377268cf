package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podtriage/test/testlab"
)

// refusedByBoth gives a part of the message for each wrong call of podtriage. Its addresses are
// on loopback, should one be accepted after all.
func refusedByBoth() map[string]string {
	var tooMany strings.Builder
	for port := range 65 {
		fmt.Fprintf(&tooMany, " 127.0.0.1:%d", port+1)
	}
	return map[string]string{
		"-4 -6":                          "exclude each other",
		"-t 1h":                          "the longest time is 10m0s",
		"-d 200h":                        "the longest time is 168h0m0s",
		"-d 1us":                         "the shortest time is 1ms",
		"-c 0":                           "from 1 to 1000000000",
		"--rate 1e7":                     "0 for unpaced",
		"--concurrency 65536":            "from 1 to 65535",
		"--share 65536":                  "from 1 to 65535",
		"--closed-port 0":                "from 1 to 65535",
		"--close rst":                    "half-open or normal",
		"--pid 4194305":                  "from 1 to 4194304",
		"--cuont 3":                      "unknown flag: --cuont",
		"-o yaml":                        "use auto, tui",
		"--fail-on info":                 "use critical, warning",
		"--save /no/such/a.json":         "cannot save",
		"conect":                         "neither a command nor a target",
		"999.1.1.1:80":                   "not a valid IP address",
		"a..b:80":                        "not a valid host name",
		"127.0.0.1":                      "no port",
		"127.0.0.1:99999":                "from 1 to 65535",
		"ftp://user:hunter2@127.0.0.1":   "not http or https",
		"connect -6 127.0.0.1:1":         "not an IPv6 address",
		"connect" + tooMany.String():     "too many targets",
		"http 127.0.0.1:1":               "bad URL",
		"--dns-server nope":              "bad DNS server",
		"dns --dns-server 127.0.0.1:0 a": "bad DNS server",
		"dns a..b":                       "bad name",
		"env --rate 5":                   "does not apply to podtriage env",
		"env --nodes 5":                  "does not apply to podtriage env",
		"env extra":                      "unexpected argument",
		"env --pod-file=":                "name a file",
		"env --pod-file /no/such":        "cannot read /no/such",
		"env --pod-file /dev/null":       "/dev/null",
	}
}

func TestThePluginRefusesWhatPodtriageDoesBeforeItCallsKubectl(t *testing.T) {
	dir := t.TempDir()
	const kubectl = "#!/bin/sh\n: >\"$0.called\"\nexit 1\n"
	if err := os.WriteFile(filepath.Join(dir, "kubectl"), []byte(kubectl), 0o755); err != nil {
		t.Fatal(err)
	}
	runPlugin := func(line string) (res testlab.Result, calledKubectl bool) {
		res = testlab.Run(t, testlab.Command{
			Program: testlab.Plugin(t), Args: strings.Fields("web --image=image -- " + line), Env: []string{"PATH=" + dir},
		})
		return res, os.Remove(filepath.Join(dir, "kubectl.called")) == nil
	}
	if res, calledKubectl := runPlugin("env"); !calledKubectl {
		t.Fatalf("a right call did not reach kubectl: %+v", res)
	}

	for line, want := range refusedByBoth() {
		direct := testlab.Run(t, testlab.Command{Args: strings.Fields(line)})
		if direct.ExitCode != 2 || !strings.Contains(direct.Stderr, want) || strings.Contains(direct.Stderr, "hunter2") {
			t.Errorf("podtriage %s: %+v; want exit 2 and %q", line, direct, want)
		}
		plugin, calledKubectl := runPlugin(line)
		if plugin.ExitCode != 2 || plugin.Stderr != "kubectl "+direct.Stderr {
			t.Errorf("%s: the plugin exits with %d and says %q, where podtriage says %q", line, plugin.ExitCode, plugin.Stderr, direct.Stderr)
		}
		if calledKubectl {
			t.Errorf("%s: the plugin called kubectl", line)
		}
	}
}
