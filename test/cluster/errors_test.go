//go:build linux

package cluster

import (
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/test/testlab"
)

// The secrets are plain words in a sentence, under names that do not give them away.
func TestPluginQuotesTheErrorOfRequestsThatFailQuickly(t *testing.T) {
	t.Parallel()
	c := testlab.NewCluster(t)
	c.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: ledger}, stringData: {word: marmalade}}")
	c.Apply(t, "{apiVersion: v1, kind: Secret, metadata: {name: mailer}, stringData: {MAILER: gooseberry}}")
	const secrets = "env: [{name: LEDGER, valueFrom: {secretKeyRef: {name: ledger, key: word}}}]\nenvFrom: [{secretRef: {name: mailer}}]"
	const cgi = `mkdir -p /tmp/www/cgi-bin; cd /tmp/www; cat >cgi-bin/cart <<'END'
#!/bin/sh
echo "{\"level\":\"error\",\"msg\":\"the ledger is read only for $LEDGER and $MAILER\"}" >&2
printf 'Status: 500 Failed\r\n\r\n'
END
chmod +x cgi-bin/cart; exec httpd -f -p 8080`
	image := c.ImageWith(t, "./test/testdata/cart")
	c.StartApps(t,
		testlab.App{Name: "go", Image: image, Command: []string{"cart"}, Container: secrets},
		testlab.App{Name: "cgi", Command: []string{"sh", "-c", cgi}, Container: secrets},
		testlab.App{Name: "healthy", Image: image, Command: []string{"cart", "-every", "15"}, Container: secrets},
	)
	users := "while sleep 0.1; do for ip in " + c.PodIP(t, "go") + " " + c.PodIP(t, "cgi") + " " + c.PodIP(t, "healthy") +
		"; do wget -q -O /dev/null http://$ip:8080/cgi-bin/cart 2>/dev/null || echo $ip; done; done"
	c.StartApps(t, testlab.App{Name: "users", Command: []string{"sh", "-c", users}})

	for _, pod := range []string{"go", "cgi"} {
		t.Run(pod, func(t *testing.T) {
			t.Parallel()
			rep := pluginReport(t, c, pod, "--", "app", "-d", "6s")
			if failed := strings.Count(c.Log(t, "users", "app"), c.PodIP(t, pod)+"\n"); failed < 10 {
				t.Fatalf("the staging failed: the users saw %d failures", failed)
			}
			d := diagnosisOf(t, rep, report.CauseErrors)
			pluginWantText(t, strings.Join(d.Evidence, " "), "the ledger is read only for *** and ***")
			if d.Status != report.Critical || rep.Measurements.SealedSecrets != "" {
				t.Errorf("want a critical diagnosis, and nothing sealed left in the report: %+v", d)
			}
		})
	}
	t.Run("healthy", func(t *testing.T) {
		t.Parallel()
		pluginReport(t, c, "healthy", "--", "app", "-d", "6s").Want(t, "app.errors", "app", report.Info, report.OK)
	})
}
