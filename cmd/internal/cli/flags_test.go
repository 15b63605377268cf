package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"podtriage/probes/record"
)

// sampleValues differ from each flag's default. A flag that takes a value and has none here gets "7".
var sampleValues = map[string]string{
	"output": "json", "fail-on": "never", "duration": "7s", "slow": "7s", "timeout": "7s", "close": "normal", "dns-server": "127.0.0.7",
}

func sampleOperands(cmd Command) []string {
	switch cmd.operands.kind {
	case targetOperands, urlOperands:
		return []string{"http://db.test:80/"}
	case nameOperands:
		return []string{"db.test"}
	case plainOperands:
	}
	return slices.Repeat([]string{"x"}, cmd.operands.least)
}

// Each command either refuses a flag, or has it change what the command is asked to do.
func TestNoCommandIgnoresAFlagThatItAccepts(t *testing.T) {
	sources := sensorSources(t)
	t.Chdir(t.TempDir())
	for _, cmd := range commands() {
		bare := append(strings.Fields(cmd.Name), sampleOperands(cmd)...)
		if cmd.flags&durationFlags != 0 {
			bare = append(bare, "--duration=1h") // which --until-found needs
		}
		without, err := Parse(bare)
		if err != nil {
			t.Fatalf("%s: %v", cmd.title(), err)
		}
		for _, f := range NewCall().flags() {
			args := append(slices.Clone(bare), "--"+f.name+"="+sampleValue(f))
			with, err := Parse(args)
			switch {
			case f.group == 0:
			case cmd.takes(f) != (err == nil):
				t.Errorf("%q gives the error %v", args, err)
			case err == nil:
				wantEffect(t, args, without, with, sources)
			}
		}
	}
}

func sampleValue(f flag) string {
	if _, isToggle := f.value.(toggle); isToggle {
		return "true"
	}
	if value, ok := sampleValues[f.name]; ok {
		return value
	}
	return "7"
}

// wantEffect also follows an option into the sensors: one that the command runs must read it.
func wantEffect(t *testing.T, args []string, without, with *Call, sources map[record.Sensor]string) {
	t.Helper()
	with.given = nil
	if reflect.DeepEqual(comparedPart(with), comparedPart(without)) {
		t.Errorf("%q changes nothing", args)
	}
	var code string
	for sensor, source := range sources {
		if len(with.Options.Sensors) == 0 || slices.Contains(with.Options.Sensors, sensor) {
			code += source
		}
	}
	// The run itself turns these into what a sensor reads.
	readAs := map[string]string{"Duration": "Duration|Window", "DNSServers": "NewResolver", "PID": "App|Place|Read"}
	before, after := reflect.ValueOf(without.Options), reflect.ValueOf(with.Options)
	for i := range before.NumField() {
		name := before.Type().Field(i).Name
		changed := !reflect.DeepEqual(before.Field(i).Interface(), after.Field(i).Interface())
		read := regexp.MustCompile(`\.(` + cmp.Or(readAs[name], name) + `)\b`)
		if changed && !read.MatchString(code) {
			t.Errorf("%q sets Options.%s, which none of its sensors reads", args, name)
		}
	}
}

func comparedPart(c *Call) Call {
	part := *c
	part.Command = Command{} // it holds functions, which never compare equal
	return part
}

func sensorSources(t *testing.T) map[record.Sensor]string {
	t.Helper()
	folders := map[record.Sensor]string{
		record.SensorEnv: "env", record.SensorExec: "exec", record.SensorConnect: "connect", record.SensorDNS: "dns",
		record.SensorHTTP: "http", record.SensorExecProbes: "execprobes", record.SensorApp: "app", record.SensorNode: "node",
	}
	sources := map[record.Sensor]string{}
	for sensor, folder := range folders {
		files, _ := filepath.Glob(filepath.Join("../../../probes/internal", folder, "*.go"))
		if sensor == record.SensorApp { // the stacks sensor runs with it
			files = append(files, "../../../probes/internal/stacks/stacks_linux.go")
		}
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			if !strings.HasSuffix(file, "_test.go") {
				sources[sensor] += string(text)
			}
		}
	}
	return sources
}

func TestAFlagWithNothingToActOnIsNamed(t *testing.T) {
	for line, want := range map[string]string{
		"node -c 5":                     "--count has no effect without a TARGET",
		"--closed-port 9":               "--closed-port has no effect without a TARGET",
		"lint x --list-links --nodes 3": "--nodes has no effect with --list-links",
		"node -c 5 -d 5s db:80":         "",
	} {
		c, err := Parse(strings.Fields(line))
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		c.WarnOfIdleFlags(&got)
		if !strings.Contains(got.String(), want) || (want == "") != (got.Len() == 0) {
			t.Errorf("%s: got %q, want %q", line, got.String(), want)
		}
	}
}

func TestABadTimeGetsItsRealReason(t *testing.T) {
	for typed, want := range map[string]string{"30": "with its unit", "3d": "none for days", "1ns": "shortest time is 1ms",
		"999h": "longest time is"} {
		if _, err := Parse([]string{"-d", typed}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("-d %s: got %v, want %q", typed, err, want)
		}
	}
}
