package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"podtriage/cmd/internal/kubectl"
	"podtriage/cmd/internal/lint"
	"podtriage/cmd/internal/remote"
	"podtriage/cmd/internal/verdict"
)

// listing is one kubectl get of lint's.
type listing struct {
	kinds string
	// without says what is lost if the user may not list them. It is empty where lint cannot go on.
	without string
}

func (c *call) listings() []listing {
	listings := []listing{
		{kinds: "services,pods"},
		{"deployments,statefulsets,daemonsets,replicasets,jobs,cronjobs", "those that have no pod now may be missing"},
	}
	if c.allNamespaces {
		listings = append(listings, listing{"nodes", "only nodes that have pods are counted"})
	}
	return listings
}

func (c *call) listArgs(l listing) []string {
	if c.allNamespaces && l.kinds != "nodes" {
		return []string{l.kinds, "--all-namespaces"}
	}
	return []string{l.kinds}
}

// runLint judges the cluster's objects, and touches no pod.
func (c *call) runLint(ctx context.Context) (int, error) {
	if c.dryRun {
		for _, l := range c.listings() {
			fmt.Println(c.client.Line(kubectl.ListArgs(c.listArgs(l)...)...))
		}
		return verdict.Passed, nil
	}
	namespace, err := c.lintNamespace(ctx)
	if err != nil {
		return 0, err
	}
	in := lint.NewInput(lint.Options{Namespace: namespace, AllServices: true})
	for _, l := range c.listings() {
		err := c.client.List(ctx, func(r io.Reader) error { return in.Add(ctx, "", r) }, c.listArgs(l)...)
		if l.without != "" && kubectl.KindOf(err) == kubectl.Forbidden {
			tell(fmt.Sprintf("You may not list all of %s, so %s.", strings.ReplaceAll(l.kinds, ",", ", "), l.without))
		} else if err != nil {
			return 0, err
		}
	}
	report, err := in.Report()
	if err != nil {
		return 0, err
	}
	if !c.allNamespaces {
		c.narrate("Only this namespace's probes count towards the cluster and its nodes; -A counts all.")
	}
	remote.AimCommands(&report, c.client)
	return verdict.ExitCode(report, c.FailOn), c.saveReport(report, c.print(report))
}

// lintNamespace makes sure that it exists: a mistyped one lists as empty, which would read as healthy.
func (c *call) lintNamespace(ctx context.Context) (namespace string, err error) {
	if c.allNamespaces {
		return "", nil
	}
	namespace = c.client.Namespace
	if namespace == "" {
		namespace, err = c.client.Output(ctx, "config", "view", "--minify", "--output=jsonpath={.contexts[0].context.namespace}")
		if err != nil || namespace == "" {
			return "", nil //nolint:nilerr // In a pod kubectl has no config, and the objects name their namespace.
		}
	}
	_, err = c.client.Output(ctx, "get", "namespace/"+namespace)
	if err != nil && kubectl.KindOf(err) != kubectl.Forbidden {
		return "", err
	}
	return namespace, nil
}
