package heap

import (
	"slices"
	"strconv"
	"strings"

	"podtriage/probes/record"
)

// A setting is a number that follows a known name, in a variable or an option.
type setting struct {
	prefix  string
	runtime record.Runtime
	kind    record.SettingKind
	parse   func(string) int64
}

var (
	variables = []setting{
		{"GOMEMLIMIT=", record.RuntimeGo, record.HeapLimit, size},
		{"GOGC=", record.RuntimeGo, record.HeapGrowth, growth},
		{"GOMAXPROCS=", record.RuntimeGo, record.Processors, decimal},
		{"DOTNET_GCHeapHardLimit=", record.RuntimeDotNet, record.HeapLimit, hexadecimal},
		{"DOTNET_GCHeapHardLimitPercent=", record.RuntimeDotNet, record.HeapPercent, hexadecimal},
		{"DOTNET_GCHeapCount=", record.RuntimeDotNet, record.Processors, hexadecimal},
		{"DOTNET_PROCESSOR_COUNT=", record.RuntimeDotNet, record.Processors, decimal},
	}
	options = []setting{
		{"-Xmx", record.RuntimeJVM, record.HeapLimit, size},
		{"-XX:MaxHeapSize=", record.RuntimeJVM, record.HeapLimit, size},
		{"-XX:MaxRAMPercentage=", record.RuntimeJVM, record.HeapPercent, decimal},
		{"-XX:ActiveProcessorCount=", record.RuntimeJVM, record.Processors, decimal},
		{"--max-old-space-size=", record.RuntimeNode, record.HeapLimit, mebibytes},
		{"--max_old_space_size=", record.RuntimeNode, record.HeapLimit, mebibytes},
	}
	// optionVariables hold options, which those of the command line override.
	optionVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "NODE_OPTIONS"}
)

// parseSettings keeps our own name for each setting and its number, and none of the app's text.
func parseSettings(args, environ []string) (heap record.Heap) {
	note := func(known []setting, word string) {
		for _, s := range known {
			text, found := strings.CutPrefix(word, s.prefix)
			if !found || s.parse(text) == 0 {
				continue
			}
			heap.Settings = slices.DeleteFunc(heap.Settings, func(earlier record.Setting) bool {
				return earlier.Runtime == s.runtime && earlier.Kind == s.kind
			})
			heap.Settings = append(heap.Settings, record.Setting{
				Name: strings.TrimSuffix(s.prefix, "="), Runtime: s.runtime, Kind: s.kind, Value: s.parse(text),
			})
		}
	}
	var words []string
	for _, entry := range environ {
		note(variables, entry)
		if name, value, _ := strings.Cut(entry, "="); slices.Contains(optionVariables, name) {
			words = append(words, strings.Fields(value)...)
		}
	}
	for _, word := range append(words, args...) {
		note(options, word)
	}
	return heap
}

// Each parser gives 0 for what is no number.

func decimal(text string) int64 {
	whole, _, _ := strings.Cut(text, ".")
	n, err := strconv.ParseUint(whole, 10, 42)
	if err != nil {
		return 0
	}
	return int64(n)
}

func hexadecimal(text string) int64 {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text), "0x"), 16, 50)
	if err != nil {
		return 0
	}
	return int64(n)
}

func mebibytes(text string) int64 { return decimal(text) << 20 }

func growth(text string) int64 {
	if text == "off" {
		return -1
	}
	return decimal(text)
}

// size reads the JVM's 64m and Go's 64MiB.
func size(text string) int64 {
	text = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(text), "b"), "i")
	for i, unit := range []string{"k", "m", "g", "t"} {
		if digits, found := strings.CutSuffix(text, unit); found {
			return max(decimal(digits)<<(10*(i+1)), 0)
		}
	}
	return decimal(text)
}
