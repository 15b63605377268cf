//go:build linux

package cluster

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"podtriage/test/testlab"
	"podtriage/test/testlab/verdict"
)

// shoppers send five requests a second, and keep the latency of the last that was answered.
func shoppers(t *testing.T, c *testlab.Cluster, url string) (latest func() time.Duration) {
	client := &http.Client{Transport: &http.Transport{DialContext: c.Node.Dial}}
	var took atomic.Int64
	ask := func(ctx context.Context) {
		began := time.Now()
		request, _ := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if answer, err := client.Do(request); err == nil && answer.Body.Close() == nil && answer.StatusCode == http.StatusOK {
			took.Store(int64(time.Since(began)))
		}
	}
	go func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
			go ask(ctx)
		}
	}(t.Context())
	return func() time.Duration { return time.Duration(took.Load()) }
}

func TestFollowFindsTheLastOfThreeTiersAndDiffSaysFixed(t *testing.T) {
	t.Parallel()
	u := install(t, testlab.NewCluster(t))
	service := func(name string) string {
		u.Apply(t, fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: %[1]s}, ports: [{port: 8080}]}}", name))
		return u.Kubectl(t, "get", "service", name, "-o", "jsonpath={.spec.clusterIP}") + ":8080"
	}
	pod := func(name, next string) testlab.App {
		tier, _, _ := strings.Cut(name, "-")
		return testlab.App{
			Name: name, Labels: map[string]string{"app": tier}, Image: u.ImageWith(t, sickAppPackage),
			Command: []string{"sickapp", "-serve", ":8080", "-next", next},
		}
	}
	api, db := service("api"), service("db")
	u.StartApps(t, pod("web", api), pod("api-0", db), pod("api-1", db), pod("db", ""))
	u.WaitReady(t, "api-0", "api-1", "db")
	u.Kubectl(t, "exec", "db", "--", "touch", "/tmp/slow")
	latency := shoppers(t, u.Cluster, "http://"+u.PodIP(t, "web")+":8080/order")
	testlab.Eventually(t, "the users to wait", func() bool { return latency() > time.Second })

	before, after := filepath.Join(t.TempDir(), "before.json"), filepath.Join(t.TempDir(), "after.json")
	text := u.run(t, "web", "--follow", "--save", before).Stdout
	rep := verdict.Parse(t, pluginReadFile(t, before))
	if rep.Chain == nil || rep.Chain.Root == nil || rep.Chain.Root.Pod != "db" || len(rep.Followed) != 3 {
		t.Fatalf("want the root in db, after three pods:\n%s", text)
	}
	pluginWantText(t, text, "In pod db: ", "web → Service api (", "→ Service db (", "Followed pods", "api-0", "api-1")
	if strings.Contains(text, "--follow") {
		t.Errorf("it advises what was just done:\n%s", text)
	}

	u.Kubectl(t, "exec", "db", "--", "rm", "/tmp/slow")
	testlab.Eventually(t, "the users to be served at once", func() bool { return latency() < 100*time.Millisecond })
	u.run(t, "web", "--save", after)
	compared := testlab.Run(t, testlab.Command{Args: []string{"diff", before, after}})
	compared.WantExit(t, 0)
	pluginWantText(t, strings.ToLower(compared.Stdout), "fixed")
}
