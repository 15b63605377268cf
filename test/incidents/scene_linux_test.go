package incidents

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"podtriage/checks/report"
	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

const (
	suiteVariable   = "PODTRIAGE_TEST_INCIDENTS"
	reportsVariable = "PODTRIAGE_TEST_REPORTS"

	// usualLead lets a queue form, and the first clients give up, before anyone is paged.
	usualLead = 6 * time.Second
)

// An incident is one pod, what happens to it, and what podtriage must say of it.
type incident struct {
	name string
	app  program

	prepare func(*scene) // runs before the app starts
	then    func(*scene) // runs once the app answers
	users   traffic
	lead    time.Duration // from the first user to podtriage's start; usualLead if zero
	args    []string      // for podtriage
	// quiet keeps other incidents' CPU use away from one that is about its own.
	quiet bool

	// The first diagnosis must have cause, or else orCause, and a subject that contains subject.
	// With no cause the pod is healthy, and nothing may be a warning.
	cause, orCause report.Cause
	subject        string
	// secondCause, if set, must be among the later diagnoses.
	secondCause report.Cause
	// function, if set, must be the first diagnosis's first line of code.
	function string
}

// A scene is an incident being staged.
type scene struct {
	*testlab.HealthyPod
	t     *testing.T
	dir   string // the app's folder, with a copy of testdata
	peers *peers
	// requests has those of the incident's users.
	requests requestLog

	// witnesses run after podtriage. Each fails the test if the scene was not as it claims to be.
	witnesses []func(watchedFrom time.Time)
}

func TestMain(m *testing.M) { os.Exit(testlab.Main(m)) }

// Serial tests come before parallel ones, so no compiler runs beside those.
func TestProgramsBuild(t *testing.T) {
	needSuite(t)
	testlab.Podtriage(t)
	testlab.Build(t, goApp)
}

func needSuite(t *testing.T) {
	t.Helper()
	testlab.Need(t, os.Getenv(suiteVariable) == "1", "set %s=1 to stage the incidents", suiteVariable)
}

// stage runs incidents side by side, each in namespaces of its own.
func stage(t *testing.T, incidents ...incident) {
	needSuite(t)
	t.Parallel()
	for _, in := range incidents {
		t.Run(in.name, func(t *testing.T) {
			if in.quiet {
				testlab.Computing(t)
			} else {
				testlab.Parallel(t)
			}
			if testlab.Isolate(t) {
				in.run(t)
			}
		})
	}
}

func (in incident) run(t *testing.T) {
	// Linux shares the CPU out by session, where it has autogroups. So each incident gets a share
	// of its own, as a pod does, and a busy machine starves it less.
	_, _ = syscall.Setsid()
	s := newScene(t)
	if in.prepare != nil {
		in.prepare(s)
	}
	s.start(in.app)
	if in.users.path != "" {
		s.awaitApp(in.users)
	}
	if in.then != nil {
		in.then(s)
	}
	if in.users.path != "" {
		s.send(in.users, in.cause != "")
	}
	time.Sleep(cmp.Or(in.lead, usualLead))

	watchedFrom := time.Now()
	output := testlab.Run(t, s.Debug(append(in.args, "-o", "json")...)).Stdout
	s.save(output, watchedFrom, in.cause, in.orCause)
	s.hearWitnesses(watchedFrom)
	got := verdict.Parse(t, output)
	in.judge(t, got)
	if s.requests.mostTimedOut(watchedFrom) && got.Status != report.Critical {
		t.Errorf("most requests time out, and the report is only %s", got.Status)
	}
}

func newScene(t *testing.T) *scene {
	s := &scene{HealthyPod: testlab.NewVacantPod(t, billingName), t: t, dir: t.TempDir()}
	s.must(os.CopyFS(s.dir, os.DirFS("testdata")))
	// With ndots:5 podtriage would time the search list, which on a busy machine is a second fault.
	s.Network.Client.SetResolvConf("search shop.svc.cluster.local\nnameserver " + testlab.ServerIP + "\n")
	s.writeCertificate()
	s.peers = startPeers(t, s.Network.Server)
	return s
}

func (s *scene) witness(testify func(watchedFrom time.Time)) {
	s.witnesses = append(s.witnesses, testify)
}

// hearWitnesses ends the test if the staging went wrong, so that podtriage is not blamed for it.
func (s *scene) hearWitnesses(watchedFrom time.Time) {
	if len(s.witnesses) == 0 {
		s.t.Error("the incident has no witness")
	}
	if s.Init.Ended() {
		s.t.Fatalf("the app has ended:\n%s", s.Init.Stderr())
	}
	for _, testify := range s.witnesses {
		testify(watchedFrom)
	}
	if s.t.Failed() {
		s.t.Fatalf("the incident was not staged as meant. The app's errors:\n%.2000s", s.Init.Stderr())
	}
}

func (in incident) judge(t *testing.T, got verdict.Report) {
	if in.cause == "" {
		got.WantNoAlarm(t)
		return
	}
	cause := in.cause
	if len(got.Diagnoses) > 0 && got.Diagnoses[0].Cause == in.orCause {
		cause = in.orCause
	}
	first := got.WantDiagnosis(t, cause, in.subject)
	if !first.Status.AtLeast(report.Warning) {
		t.Errorf("users suffer, and the diagnosis is only %s", first.Status)
	}
	if in.function != "" && (len(first.Code) == 0 || first.Code[0].Function != in.function) {
		t.Errorf("want the code %s, got %+v", in.function, first.Code)
	}
	isSecond := func(d report.Diagnosis) bool { return d.Cause == in.secondCause }
	if in.secondCause != "" && !slices.ContainsFunc(got.Diagnoses[1:], isSecond) {
		t.Errorf("want a later diagnosis %s, got:\n%s", in.secondCause, got)
	}
}

// start makes the program process 1 of the pod.
func (s *scene) start(app program) {
	path := testlab.Path + ":/usr/sbin"
	for _, tool := range app.tools {
		path += ":" + filepath.Dir(testlab.NeedTool(s.t, tool))
	}
	env := slices.DeleteFunc(slices.Clone(s.Env), func(entry string) bool { return entry == testlab.Path })
	env = append(env, path, "PEER="+testlab.ServerIP, "GOAPP="+testlab.Build(s.t, goApp))
	var prepare func() error
	if app.ownTmp {
		prepare = s.ownTmp()
	}
	s.Pod = testlab.NewPod(s.t, testlab.Command{
		Prepare: prepare,
		Program: "sh",
		Args:    []string{"-c", app.setUp + "exec " + app.command},
		Env:     env,
		Dir:     s.dir,
		Net:     s.Network.Client,
		Files:   map[string]string{"/etc/hosts": "::1 localhost\n127.0.0.1 localhost\n"},
	})
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
