package remote

import (
	"slices"
	"testing"

	"podtriage/internal/manifest"
	"podtriage/probes/record"
)

func TestErrorLinesAreThoseThatRepeatOrEndedARun(t *testing.T) {
	container := manifest.Container{Env: []manifest.EnvVar{{Name: "KEY", Value: "open-sesame"}}}
	const frames = "    rv = self.handle_user_exception(e)\n\tat Error.raise(Error.java:1)\nDuring handling of the above exception, another exception occurred:\n"
	const present = "12:00:01 ERROR open-sesame is refused\n12:00:02 ERROR open-sesame is refused\nERROR only once\n" +
		"served error=null\nserved error=null\n" + frames + frames
	const ended = "error: early\nsh: envsubst: Argument list too long\n"
	want := []record.ErrorLine{
		{Text: "sh: envsubst: Argument list too long", Count: 1, Ended: true},
		{Text: "12:00:02 ERROR $KEY is refused", Count: 2},
	}
	if got := errorLines(container, nil, present, ended); !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
