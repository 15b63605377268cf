package kubectl

import (
	"os/exec"
	"strings"
	"testing"
	"unicode"
)

var failures = []struct {
	stderr, message string
	kind            Kind
}{
	{`Error from server (NotFound): pods "a" not found`, `pods "a" not found`, NotFound},
	{`error: the server doesn't have a resource type "x"`, `the server doesn't have a resource type "x"`, NotFound},
	{`Error from server (Forbidden): pods "a" is forbidden: User "u" cannot get resource "pods"`, `User "u" cannot get`, Forbidden},
	{`Error from server (Forbidden): pods "a" is forbidden: violates PodSecurity "restricted:latest"`, "violates PodSecurity", Refused},
	{"Error from server: admission webhook \"w\" denied the request: \n\nno debugging", "denied the request: no debugging", Refused},
	{`The pods "a" is invalid: : ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no`, "denied request: no", Refused},
	{"error: unknown flag: --custom\nSee 'kubectl debug --help' for usage.", "needs 1.31", Unusable},
	{"E1225 06:19:37.000000 1 memcache.go:265] noise\nWarning: noise\nThe connection was refused", "failed: The connection was refused", Other},
}

func TestFailuresAreToldApart(t *testing.T) {
	for _, test := range failures {
		if err := failure("get", new(exec.ExitError), test.stderr); KindOf(err) != test.kind || !strings.Contains(err.Error(), test.message) {
			t.Errorf("%q gave kind %d: %v", test.stderr, KindOf(err), err)
		}
	}
}

func FuzzGist(f *testing.F) {
	for _, test := range failures {
		f.Add(test.stderr)
	}
	f.Fuzz(func(t *testing.T, stderr string) {
		if got := gist(stderr); strings.ContainsFunc(got, unicode.IsControl) || len(got) > 4*maxMessage {
			t.Errorf("not one short line: %q", got)
		}
	})
}

func TestTailKeepsTheEnd(t *testing.T) {
	tail := &Tail{Limit: 4}
	for _, digit := range "0123456789012" {
		_, _ = tail.Write([]byte{byte(digit)})
	}
	if got := string(tail.Bytes()); got != "9012" || len(tail.data) > 8 {
		t.Errorf("kept %q of %q", got, tail.data)
	}
}
