package execwatch

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// runAt makes a run whose forms are separated by " > ". A form in brackets is only a name.
func runAt(start float64, forms string) Run {
	run := Run{Start: seconds(start), End: seconds(start + 0.02)}
	for form := range strings.SplitSeq(forms, " > ") {
		if name, ok := strings.CutPrefix(form, "["); ok {
			run.Names = append(run.Names, strings.TrimSuffix(name, "]"))
		} else if argv := strings.Fields(form); len(argv) > 0 {
			run.Commands, run.Names = append(run.Commands, argv), append(run.Names, argv[0])
		}
	}
	return run
}

func runsAt(forms string, starts ...float64) []Run {
	var runs []Run
	for _, start := range starts {
		runs = append(runs, runAt(start, forms))
	}
	return runs
}

func every(period, first, until float64, forms string) []Run {
	var runs []Run
	for start := first; start < until; start += period {
		runs = append(runs, runAt(start, forms))
	}
	return runs
}

func logOf(watched float64, runs ...[]Run) Log {
	log := Log{Covered: Span{To: seconds(watched)}, Runs: slices.Concat(runs...)}
	slices.SortStableFunc(log.Runs, func(a, b Run) int { return cmp.Compare(a.Start, b.Start) })
	return log
}

// describe gives "command/period/runs" for each schedule.
func describe(schedules ...[]Schedule) string {
	var parts []string
	for _, s := range slices.Concat(schedules...) {
		command := "-"
		if len(s.Runs) > 0 {
			command = strings.TrimSpace(strings.ReplaceAll(label(s.Example()), "\x00", " "))
		}
		parts = append(parts, fmt.Sprintf("%s/%.3g/%d", command, s.Period.Seconds(), len(s.Runs)))
	}
	return strings.Join(parts, ", ")
}

func TestGroupWithoutSpec(t *testing.T) {
	overlong := every(2.5, 0.2, 20, "slow")
	for i := range overlong {
		overlong[i].End = overlong[i].Start + seconds(2.45)
	}
	elsewhere := every(3, 1, 10, "a")
	for i := range elsewhere {
		elsewhere[i].Origin = OtherContainer
	}
	gappy := logOf(9.5, runsAt("a", 4.5, 6.5, 8.5))
	gappy.Gaps = []Span{{seconds(0.495), seconds(0.503)}, {seconds(2.495), seconds(2.503)}}
	for name, tc := range map[string]struct {
		log  Log
		want string
	}{
		"two commands":             {logOf(9.5, every(2, 1, 9.5, "a"), every(3, 1, 9.5, "b")), "a/2/5, b/3/3"},
		"twins in step":            {logOf(9.5, every(2, 0.6, 9.5, "a"), every(3, 0.6, 9.5, "a")), "a/2/5, a/3/3"},
		"twins at one moment":      {logOf(35, every(10, 1, 35, "a"), every(10, 1.01, 35, "a")), "a/10/4, a/10/4"},
		"twins out of step":        {logOf(35, every(10, 1, 35, "a"), every(10, 5, 35, "a")), "a/10/4, a/10/3"},
		"two runs are no period":   {logOf(9.5, runsAt("a", 2, 7)), "a/0/2"},
		"a burst by hand":          {logOf(35, runsAt("a", 11, 12, 13)), "a/0/3"},
		"a one-off of the command": {logOf(20, every(5, 1, 20, "a"), runsAt("a", 8.3)), "a/5/4, a/0/1"},
		"a missed run":             {logOf(20, runsAt("a", 1, 4, 10, 13, 16, 19)), "a/3/6"},
		"runs missed in gaps":      {gappy, "a/2/3"},
		"a late run":               {logOf(20, runsAt("a", 1, 4, 7.9, 10, 13, 16, 19)), "a/3/7"},
		"a probe that stops":       {logOf(35, every(1, 0.5, 8, "a")), "a/1/8"},
		"a loop that sleeps":       {logOf(10, every(1.3, 0.5, 10, "a")), "a/1.3/8"},
		"back to back":             {logOf(20, overlong), "slow/2.5/8"},
		"other containers":         {logOf(10, elsewhere), ""},
		"forms seen late": {
			logOf(10, runsAt("ping", 0.5, 2.5), runsAt("sh -c ping > ping", 4.5), runsAt("[ping]", 6.5), runsAt("", 8.5)),
			"sh -c ping/2/5",
		},
		"two scripts that end alike": {
			logOf(9.5, every(2, 1, 9.5, "sh a > ping"), every(3, 1, 9.5, "sh b > ping")), "sh a/2/5, sh b/3/3",
		},
		"a stray seen twice, once late": {logOf(15, runsAt("[true]", 2), runsAt("true", 12)), "true/0/2"},
	} {
		if g := Group(tc.log, nil); describe(g.Found, g.Strays) != tc.want {
			t.Errorf("%s: got %q, want %q", name, describe(g.Found, g.Strays), tc.want)
		}
	}
}

func TestGroupWithSpec(t *testing.T) {
	probe := func(period float64, command string) Declared {
		return Declared{Container: "app", Command: strings.Fields(command), Period: seconds(period)}
	}
	startup := probe(1, "a")
	startup.Startup = true
	waiting := probe(5, "a")
	waiting.Waiting = true
	sidecar := runAt(3, "a")
	sidecar.Container = "proxy"
	for name, tc := range map[string]struct {
		log         Log
		declared    []Declared
		want, other string
	}{
		"one run is enough": {logOf(9.5, runsAt("a", 4)), []Declared{probe(10, "a"), probe(60, "b")}, "a/10/1, -/60/0", ""},
		"twins half a period apart": {
			logOf(35, every(5, 1, 35, "a")), []Declared{probe(10, "a"), probe(10, "a")}, "a/10/4, a/10/3", "",
		},
		"the slow twin listed first": {
			logOf(20, every(2, 0.5, 20, "a"), every(6, 1.4, 20, "a")), []Declared{probe(6, "a"), probe(2, "a")}, "a/6/4, a/2/10", "",
		},
		"a twin in its initial delay": {logOf(9.5, every(5, 1, 9.5, "a")), []Declared{waiting, probe(5, "a")}, "-/5/0, a/5/2", ""},
		"only the exec'd script": {
			logOf(9.5, runsAt("/usr/bin/perl /usr/bin/pg_isready -U app", 2)), []Declared{probe(10, "sh -c exec pg_isready -U app")},
			"/usr/bin/perl /usr/bin/pg_isready -U app/10/1", "",
		},
		"a finished startup probe": {logOf(9.5, every(3, 1, 9.5, "a")), []Declared{startup, probe(3, "a")}, "-/1/0, a/3/3", ""},
		"a one-off":                {logOf(9.5, runsAt("sh -c ls", 2)), []Declared{probe(30, "sh -c ping")}, "-/30/0", "sh -c ls/0/1"},
		"another container's run":  {logOf(9.5, []Run{sidecar}), []Declared{probe(10, "a")}, "-/10/0", "a/0/1"},
		"only the exec'd command":  {logOf(9.5, runsAt("ping", 2)), []Declared{probe(10, "timeout 3 ping")}, "ping/10/1", ""},
		"a file that is outdated":  {logOf(20, every(2, 1, 20, "a")), []Declared{probe(10, "a")}, "a/2/10", ""},
	} {
		g := Group(tc.log, tc.declared)
		if got, other := describe(g.Declared), describe(g.Found, g.Strays); got != tc.want || other != tc.other {
			t.Errorf("%s: got %q and %q, want %q and %q", name, got, other, tc.want, tc.other)
		}
	}
}

// The kubelet starts a container's probes together, or at random after its own restart.
func TestTwinsAreToldApartDespiteJitter(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	periods := []float64{1, 2, 3, 5, 10}
	for range 500 {
		a, b := periods[random.IntN(len(periods))], periods[random.IntN(len(periods))]
		a, b = min(a, b), max(a, b)
		firstA := random.Float64() * a
		firstB := firstA + a*float64(random.IntN(int(b/a)))
		if a != b && random.IntN(2) == 0 {
			firstB = random.Float64() * b
		}
		runs := slices.Concat(every(a, firstA, 34.8, "a"), every(b, firstB, 34.8, "a"))
		for i := range runs {
			late := seconds(random.Float64() * 0.15)
			runs[i].Start, runs[i].End = runs[i].Start+late, runs[i].End+late
		}
		g := Group(logOf(35, runs), nil)
		if len(g.Found) != 2 || g.Found[0].Period != seconds(a) || g.Found[1].Period != seconds(b) || len(g.Strays) > 0 {
			t.Errorf("every %v s from %.2f and every %v s from %.2f: got %s", a, firstA, b, firstB, describe(g.Found, g.Strays))
		}
	}
}

func TestIsDeclared(t *testing.T) {
	for _, tc := range []struct {
		argv, declared string
		want           bool
	}{
		{"check|-p|6379", "check|-p|$(PORT)", true},
		{"check|db:5432/x", "check|$(HOST):$(PORT)/x", true},
		{"check|db:5432/y", "check|$(HOST):$(PORT)/x", false},
		{"sh|-c|echo $(date) $x", "sh|-c|echo $$(date) $$x", true},
		{"sh|-c|echo $(date) $x", "sh|-c|echo $(date) $x", true},
		{"/bin/bash|-e|/opt/live.sh|5", "live.sh|5", true},
		{"/bin/bash|/opt/live.sh|5", "/opt/ready.sh|5", false},
		{"which|true", "true", false},
		{"check", "check|$(EMPTY)", true},
		{"check|-v", "check", false},
	} {
		if got := isDeclared(strings.Split(tc.argv, "|"), strings.Split(tc.declared, "|")); got != tc.want {
			t.Errorf("isDeclared(%s, %s) = %v", tc.argv, tc.declared, got)
		}
	}
}

func FuzzExpandsTo(f *testing.F) {
	f.Add("a$(B)c$$(D)$", "value")
	f.Fuzz(func(t *testing.T, pattern, value string) {
		if word := strings.Join(literalParts(pattern), value); !expandsTo(pattern, word) {
			t.Errorf("%q does not expand to %q", pattern, word)
		}
	})
}

func BenchmarkGroupFullLog(b *testing.B) {
	log := logOf(280, every(1, 0.5, 280, "a"), every(2, 0.5, 280, "a"), every(3, 0.5, 280, "b"))
	for b.Loop() {
		Group(log, nil)
	}
}
