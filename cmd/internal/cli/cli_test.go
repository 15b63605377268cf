package cli

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestEveryExampleIsARightCall(t *testing.T) {
	for _, cmd := range commands() {
		for _, example := range cmd.examples {
			const program = "podtriage "
			args := example[strings.LastIndex(example, program)+len(program):]
			args, _, _ = strings.Cut(args, " >") // that is for the shell
			if _, err := Parse(strings.Fields(args)); err != nil {
				t.Errorf("%s: %v", example, err)
			}
		}
	}
}

func TestEveryFlagHasACommand(t *testing.T) {
	for _, f := range NewCall().flags() {
		if !slices.ContainsFunc(commands(), func(cmd Command) bool { return cmd.offers(f) }) {
			t.Errorf("no command takes --%s", f.name)
		}
	}
}

func TestPodtriageReadsPassedArgumentsAsThePluginDid(t *testing.T) {
	for _, line := range []string{
		"",
		"db:5432 https://web/a?b=c -4 -d 1m -c9 --rate 0 --concurrency 3 -t 2s --close normal --closed-port 9 --share 2",
		"dns -6 --dns-server ::1 --dns-server 127.0.0.1:5353 a b --fail-on never",
		"exec --shell /bin/a --shell /bin/b --pid 7",
		"node db:5432",
	} {
		plugin := NewCall()
		if err := plugin.ParsePassed(strings.Fields(line)); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		inPod, err := Parse(plugin.PodArgs(1))
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		if !reflect.DeepEqual(inPod.Options, plugin.Options) || inPod.FailOn != plugin.FailOn {
			t.Errorf("%s arrives as %q", line, plugin.PodArgs(1))
		}
	}
}

func TestVerboseActsWhereTheReportIsPrinted(t *testing.T) {
	plugin := NewCall()
	if err := plugin.ParsePassed([]string{"dns", "-v"}); err != nil {
		t.Fatal(err)
	}
	// The image may hold a release that does not know the flag.
	if args := plugin.PodArgs(1); !plugin.ReportStyle().Verbose || !slices.Equal(args, []string{"dns"}) {
		t.Errorf("the style is %+v, and the pod gets %q", plugin.ReportStyle(), args)
	}
}

func TestAFleetCannotRaiseTheSharePastItsBound(t *testing.T) {
	c := NewCall()
	if err := c.ParsePassed([]string{"--share=65535"}); err != nil {
		t.Fatal(err)
	}
	for _, runs := range []int{1, 2} {
		_, inPod := Parse(c.PodArgs(runs))
		if here := c.CheckShare(runs); (here == nil) != (inPod == nil) {
			t.Errorf("with %d runs the plugin says %v, and podtriage %v", runs, here, inPod)
		}
	}
}
