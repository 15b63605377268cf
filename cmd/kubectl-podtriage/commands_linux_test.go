package main

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"podtriage/test/testlab"
)

func TestWeKnowTheFlagsThatPodtriageTakes(t *testing.T) {
	flagLine := regexp.MustCompile(`(?m)^  (?:-\w, |    )--([a-z0-9-]+)`)
	for _, command := range remoteCommands() {
		var theirs []string
		for _, match := range flagLine.FindAllStringSubmatch(testlab.Run(t, testlab.Command{Args: strings.Fields("help " + command.name)}).Stdout, -1) {
			theirs = append(theirs, match[1])
			if err := new(call).parsePassed([]string{"--" + match[1] + "=1"}); err != nil && strings.Contains(err.Error(), "unknown flag") {
				t.Error(err)
			}
		}
		ours := strings.Fields(command.flags + " output save fail-on")
		slices.Sort(ours)
		if slices.Sort(theirs); !slices.Equal(ours, theirs) {
			t.Errorf("podtriage %s takes %v, and remoteCommands says %v", command.name, theirs, ours)
		}
	}
}
