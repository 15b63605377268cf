package main

import (
	"strings"
	"testing"
)

var wrongCalls = map[string]string{
	"web --bogus":                        "unknown flag: --bogus",
	"web db:5432":                        "targets go after --",
	"web -l a=b":                         "not both",
	"--all":                              "name a pod",
	"deploy/":                            "neither POD nor TYPE/NAME",
	"web -A":                             "lint alone",
	"web --parallel 0":                   "bad --parallel",
	"web --image a --base-image b":       "exclude each other",
	"node/a --privileged":                "does not apply to a node",
	"web --image-pull-policy sometimes":  "Always, IfNotPresent or Never",
	"web --save /no/such/folder/a.json":  "cannot save",
	"web -- -o yaml":                     "use auto, tui",
	"web -- --cuont 3":                   "unknown flag: --cuont",
	"web -- -c 0":                        "use a whole number",
	"web -- -d 5":                        "--duration",
	"web -- --rate NaN":                  "0 for unpaced",
	"web -- env --rate 5":                "--rate does not apply to podtriage env",
	"web --stacks -- env":                "--stacks does not apply to podtriage env",
	"web -- env db:5432":                 "unexpected argument",
	"web -- demo":                        "neither a target nor a command",
	"web -- env --env-file a.env":        "needs no cluster",
	"web -- dns --resolv-conf r":         "use --dns-server",
	"web -- db:99999":                    "from 1 to 65535",
	"web -- ftp://user:hunter2@db":       "bad target",
	"web -- fd00::1:80":                  "[IPV6]:PORT",
	"diff a.json b.json":                 "run podtriage diff",
	"web -- dns -- -x":                   "unexpected argument",
	"web -- --version":                   "neither a target nor a command",
	"web -o tui":                         "needs a terminal",
	"-l a=b -o tui":                      "a fleet has no live screen",
	"node/n -c app":                      "does not apply to a node",
	"no/n -- --pod-file pod.yaml":        "does not apply to a node",
	"nodes --all -- --pid 7":             "--pid does not apply to podtriage node",
	"node n -- http":                     "missing argument",
	"lint -- -c 3":                       "takes no arguments",
	"lint deploy/":                       "podtriage lint FILE",
	"lint --yes":                         "does not apply to lint",
	"lint -A -n a":                       "exclude each other",
	"web https://user:hunter2@db/health": "https://user:",
}

func TestWrongCallsAreRefusedBeforeAnyContainer(t *testing.T) {
	t.Setenv("PODTRIAGE_IMAGE", "image")
	for line, want := range wrongCalls {
		if _, err := parseCall(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}

func TestTheFleetSharesRateAndCaps(t *testing.T) {
	t.Setenv("PODTRIAGE_IMAGE", "image")
	for _, test := range []struct {
		after         string
		total, atOnce int
		want          string
	}{
		{"podtriage -4 connect -ojson db:1 --fail-on never -c9", 1, 1, "connect db:1 --ipv4=true --count=9 --fail-on=never"},
		{"db:1", 5, 5, "db:1 --share=5"},
		{"db:1", 100, 10, "db:1 --share=100"},
		{"10.0.0.1:1 https://[fd00::1]/", 100, 10, "10.0.0.1:1 https://[fd00::1]/ --share=10"},
		{"10.0.0.1:3306", 20, 10, "10.0.0.1:3306 --share=20"},
		{"100.64.0.1:1", 100, 10, "100.64.0.1:1 --share=10"},
		{"8.8.8.8:1", 100, 10, "8.8.8.8:1 --share=100"},
		{"dns db", 100, 10, "dns db --share=100"},
		{"", 100, 10, "--share=10"},
		{"app --stacks", 1, 1, "app --stacks"},
		{"connect", 100, 10, "connect --share=10"},
		{"db:1 -c 30", 100, 10, "db:1 --count=30 --share=10"},
		{"db:1 --rate 8 --share 2", 30, 10, "db:1 --rate=8 --share=60"},
		{"env --pod-file pod.yaml", 30, 10, "env"},
	} {
		c, err := parseCall(strings.Fields("web -- " + test.after))
		if err != nil {
			t.Fatal(err)
		}
		share, err := c.firstShare(test.total, test.atOnce)
		if got := strings.Join(c.PodArgs(share), " "); err != nil || got != test.want {
			t.Errorf("%+v: got %s, %v", test, got, err)
		}
	}
}

func FuzzParsePassed(f *testing.F) {
	for line := range wrongCalls {
		_, after, _ := strings.Cut(line, "-- ")
		f.Add(after)
	}
	f.Add("connect db:1 -c 999999999 --rate 0.001 -t 9m")
	f.Fuzz(func(t *testing.T, line string) {
		c := newCall()
		if c.ParsePassed(strings.Fields(line)) == nil && c.Longest(maxParallel) <= 0 {
			t.Errorf("%q may take %v", line, c.Longest(maxParallel))
		}
	})
}
