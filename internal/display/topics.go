package display

import (
	"fmt"
	"slices"
	"strings"
)

// mostTopics fit in two lines of text, with the hint that follows.
const mostTopics = 6

// UsualSuspects are the topics that people ask about first when a pod is slow.
func UsualSuspects() []string {
	return []string{"CPU limit", "memory limit", "slow dependencies", "locks in the app", "DNS", "lost packets"}
}

// FewTopics names some of the topics that were ruled out, the usual suspects first, and counts the rest.
func FewTopics(topics []string) string {
	named := slices.DeleteFunc(UsualSuspects(), func(usual string) bool { return !slices.Contains(topics, usual) })
	for _, topic := range topics {
		if !slices.Contains(named, topic) {
			named = append(named, topic)
		}
	}
	if more := len(named) - mostTopics; more > 1 {
		named = append(named[:mostTopics], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(named, ", ")
}
