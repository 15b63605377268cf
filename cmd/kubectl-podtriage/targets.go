package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"podtriage/cmd/internal/remote"
	"podtriage/internal/human"
)

// findTargets gives at least one.
func (c *call) findTargets(ctx context.Context) (targets []remote.Target, err error) {
	switch {
	case len(c.names) > 0:
		targets, err = c.findNamed(ctx)
	case c.nodes:
		targets, err = remote.Nodes(ctx, c.client, c.selector)
	default:
		targets, err = remote.Pods(ctx, c.client, c.selector)
		targets = c.withoutEnded(targets)
	}
	if err != nil {
		return nil, err
	}
	onNode := func(t remote.Target) bool { return t.Pod == nil }
	switch {
	case len(targets) == 0:
		return nil, wrongCall("nothing that runs matches %s; check the namespace (-n)", c.selection())
	case !slices.ContainsFunc(targets, onNode):
		return targets, nil
	case slices.ContainsFunc(targets, func(t remote.Target) bool { return !onNode(t) }):
		return nil, wrongCall("name pods or nodes, not both")
	}
	// kubectl knows more spellings of a node than namesNodes does.
	if err := c.moveToNode(); err != nil {
		return nil, wrongCall("%v", err)
	}
	return targets, nil
}

func (c *call) findNamed(ctx context.Context) (targets []remote.Target, err error) {
	seen := map[string]bool{}
	for _, name := range c.names {
		found, group, err := remote.Find(ctx, c.client, name, c.narrate)
		if err != nil {
			return nil, err
		}
		if group {
			found = c.withoutEnded(found)
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s has no running pod; see kubectl describe %[1]s, or try kubectl podtriage lint, which needs none",
				name)
		}
		if count := len(found); count > 1 && !c.all {
			found = []remote.Target{remote.PickOne(found, c.container)}
			c.narrate(fmt.Sprintf("Picked %s of the %s of %s; --all takes them all.", found[0].Name(), human.Plural(count, "pod"), name))
		}
		for _, target := range found {
			if !seen[target.String()] {
				seen[target.String()] = true
				targets = append(targets, target)
			}
		}
	}
	return targets, nil
}

// withoutEnded leaves out finished and evicted pods, which linger and are no part of the fleet.
func (c *call) withoutEnded(targets []remote.Target) []remote.Target {
	before := len(targets)
	targets = slices.DeleteFunc(targets, func(t remote.Target) bool {
		return t.Pod.Status.Phase == "Succeeded" || t.Pod.Status.Phase == "Failed"
	})
	if ended := before - len(targets); ended > 0 {
		c.narrate("Left out " + human.Plural(ended, "ended pod") + ".")
	}
	return targets
}

// selection is the fleet as the user named it.
func (c *call) selection() string {
	switch {
	case c.selector != "":
		return "-l " + c.selector
	case len(c.names) == 0:
		return "--all"
	}
	return strings.Join(c.names, " ")
}
