package view

import (
	"fmt"
	"slices"
	"strings"
)

// mostTopics fit in two lines of text, with the hint that follows.
const mostTopics = 6

// Topics is what was examined and found clean.
type Topics struct {
	Where string // set when other pods were examined too, as in "in pod web itself"
	Named []string
	More  []string // only counted, until the reader asks
}

// UsualSuspects are the topics that people ask about first when a pod is slow.
func UsualSuspects() []string {
	return []string{"CPU limit", "memory limit", "slow dependencies", "locks in the app", "DNS", "lost packets"}
}

// FewTopics names some topics, the usual suspects first, and keeps the rest for later.
func FewTopics(topics []string) Topics {
	named := slices.DeleteFunc(UsualSuspects(), func(usual string) bool { return !slices.Contains(topics, usual) })
	for _, topic := range topics {
		if !slices.Contains(named, topic) {
			named = append(named, topic)
		}
	}
	if len(named) <= mostTopics+1 { // "and 1 more" is no shorter than its name
		return Topics{Named: named}
	}
	return Topics{Named: named[:mostTopics], More: named[mostTopics:]}
}

// Label introduces the list.
func (t Topics) Label() string { return strings.TrimSpace("Ruled out " + t.Where) }

// List is as in "DNS, ports, and 8 more".
func (t Topics) List() string {
	list := strings.Join(t.Named, ", ")
	if len(t.More) > 0 {
		list += fmt.Sprintf(", and %d more", len(t.More))
	}
	return list
}

// Sentence is the label and the list, or "" if nothing was ruled out.
func (t Topics) Sentence() string {
	if len(t.Named) == 0 {
		return ""
	}
	return t.Label() + ": " + t.List() + "."
}
