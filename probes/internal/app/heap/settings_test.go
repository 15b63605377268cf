package heap

import (
	"slices"
	"testing"

	"podtriage/probes/record"
)

func TestSettingsKeepOnlyKnownNamesAndNumbers(t *testing.T) {
	environ := []string{"GOMEMLIMIT=2GiB", "GOMAXPROCS=secret", "DOTNET_GCHeapHardLimit=C800000", "JAVA_TOOL_OPTIONS=-Xmx1g -Dkey=secret", "OTHER=-Xmx9g"}
	want := []record.Setting{
		{Name: "GOMEMLIMIT", Runtime: record.RuntimeGo, Kind: record.HeapLimit, Value: 2 << 30},
		{Name: "DOTNET_GCHeapHardLimit", Runtime: record.RuntimeDotNet, Kind: record.HeapLimit, Value: 200 << 20},
		{Name: "-Xmx", Runtime: record.RuntimeJVM, Kind: record.HeapLimit, Value: 64 << 20},
	}
	if got := parseSettings([]string{"java", "-Xmx64m"}, environ).Settings; !slices.Equal(got, want) {
		t.Errorf("got %+v", got)
	}
}
