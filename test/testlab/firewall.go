//go:build linux

package testlab

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// Nft loads an nftables script.
func (ns *Namespace) Nft(t testing.TB, script string) {
	t.Helper()
	_, err := ns.feed(t, "", "nft", "list", "tables")
	Need(t, err == nil, "needs nftables in the kernel: %v", err)
	_, err = ns.feed(t, script+"\n", "nft", "-f", "-")
	must(t, err)
}

// Filter appends rules, for both families, to a hook: prerouting, input,
// forward, output or postrouting. They last as long as the test.
func (ns *Namespace) Filter(t testing.TB, hook string, rules ...string) {
	t.Helper()
	ns.Nft(t, fmt.Sprintf("table inet %s {\nchain %s {\ntype filter hook %[2]s priority 0\n%s\n}\n}",
		ns.table, hook, strings.Join(rules, "\n")))
	t.Cleanup(func() { ns.ClearFilters(t) })
}

// ClearFilters removes the rules that Filter added, with their counters.
func (ns *Namespace) ClearFilters(t testing.TB) {
	t.Helper()
	_, err := ns.feed(t, fmt.Sprintf("add table inet %s\ndelete table inet %[1]s\n", ns.table), "nft", "-f", "-")
	must(t, err)
}

// Counter returns the packets counted by the counter of this name, or by the
// rules that have a counter and this comment.
func (ns *Namespace) Counter(t testing.TB, name string) int {
	t.Helper()
	return countedPackets(t, ns.Exec(t, "nft", "-j", "list", "ruleset"), name)
}

type nftCounter struct {
	Name    string
	Packets int
}

type nftRuleset struct {
	Nftables []struct {
		Counter nftCounter
		Rule    struct {
			Comment string
			Expr    []struct{ Counter json.RawMessage }
		}
	}
}

func countedPackets(t testing.TB, listing, name string) int {
	t.Helper()
	var ruleset nftRuleset
	must(t, json.Unmarshal([]byte(listing), &ruleset))
	packets, found := 0, false
	for _, item := range ruleset.Nftables {
		if item.Counter.Name == name {
			return item.Counter.Packets
		}
		for _, statement := range item.Rule.Expr {
			var counter nftCounter
			// A reference to a named counter is a string, and other statements have none.
			if item.Rule.Comment == name && json.Unmarshal(statement.Counter, &counter) == nil {
				packets, found = packets+counter.Packets, true
			}
		}
	}
	if !found {
		t.Fatalf("no counter is named or commented %q in:\n%s", name, listing)
	}
	return packets
}
