package vitals

import (
	"strings"
	"testing"

	"podtriage/probes/record"
)

func TestCgroupAdviceNamesThePod(t *testing.T) {
	for place, want := range map[*record.Place]string{
		{InPod: true, Pod: "web"}:      `'",pod="'web'"'`,
		{InPod: true, PodUID: "0b-1c"}: `{end}') -o jsonpath='{.metadata.name}')'"'`,
	} {
		_, got := CgroupAdvice(&record.Snapshot{Place: *place, App: &record.App{Readable: true}}, &record.Vitals{})
		if !strings.HasSuffix(got, want) {
			t.Errorf("%s\ndoes not end in %s", got, want)
		}
	}
}
