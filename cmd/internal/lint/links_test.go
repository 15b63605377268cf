package lint

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"podtriage/internal/servicelinks"
)

func TestLinksOfANamespace(t *testing.T) {
	in := inputOf(t, Options{Namespace: "shop"},
		serviceOn80("name: kubernetes, namespace: default"),
		serviceOn80("name: elsewhere, namespace: default"),
		object("Service", "name: my-db", "spec: {ports: [{name: sql, port: 5432}]}"),
		object("Service", "name: headless", "spec: {clusterIP: None, ports: [{port: 1}]}"),
		object("Service", "name: headless-too", "spec: {clusterIPs: [None], ports: [{port: 1}]}"),
		object("Service", "name: alias", "spec: {type: ExternalName, ports: [{port: 1}]}"),
	)
	want := strings.Fields(`
		KUBERNETES_PORT=tcp://10.96.0.9:80 KUBERNETES_PORT_80_TCP=tcp://10.96.0.9:80 KUBERNETES_PORT_80_TCP_ADDR=10.96.0.9
		KUBERNETES_PORT_80_TCP_PORT=80 KUBERNETES_PORT_80_TCP_PROTO=tcp KUBERNETES_SERVICE_HOST=10.96.0.9 KUBERNETES_SERVICE_PORT=80
		MY_DB_PORT=tcp://10.96.100.100:5432 MY_DB_PORT_5432_TCP=tcp://10.96.100.100:5432 MY_DB_PORT_5432_TCP_ADDR=10.96.100.100
		MY_DB_PORT_5432_TCP_PORT=5432 MY_DB_PORT_5432_TCP_PROTO=tcp MY_DB_SERVICE_HOST=10.96.100.100 MY_DB_SERVICE_PORT=5432
		MY_DB_SERVICE_PORT_SQL=5432`)
	got, err := in.Links("shop")
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	for _, name := range []string{"", "typo"} {
		if got, err := in.Links(name); err == nil {
			t.Errorf("the namespace %q gave %v", name, got)
		}
	}
	shop := in.record().Namespaces[1]
	if shop.Services != 2 || shop.LinkVariables != len(want) || shop.Bytes != servicelinks.Bytes(want) || shop.Unapplied != 1 {
		t.Errorf("got %+v", shop)
	}
}

func TestCollisions(t *testing.T) {
	pod := func(name, spec, container string) string {
		return object("Pod", "name: "+name, podSpec(spec, container))
	}
	redis := serviceOn80("name: redis")
	for name, c := range map[string]struct{ input, want string }{
		"a known breaker":          {redis + pod("a", "", "") + pod("b", "", ""), "REDIS_PORT[redis]:2"},
		"with no workload in view": {redis, "REDIS_PORT[redis]:0"},
		"links off":                {redis + pod("a", "enableServiceLinks: false", ""), ""},
		"overridden":               {redis + pod("a", "", "env: [{name: REDIS_PORT, value: '6379'}]"), ""},
		"another namespace": {serviceOn80("name: redis, namespace: b") +
			pod("a, namespace: b", "enableServiceLinks: false", "") + pod("a", "", ""), ""},
		"a workload's name":   {serviceOn80("name: my-api") + pod("my-api", "", "") + pod("b", "", ""), "MY_API_PORT[my-api]:1"},
		"an image's name":     {serviceOn80("name: img") + pod("b", "", ""), "IMG_PORT[img]:1"},
		"nobody's name":       {serviceOn80("name: other") + pod("b", "", ""), ""},
		"two Services' names": {serviceOn80("name: a") + serviceOn80("name: a-service"), "A_SERVICE_PORT[a a-service]:0"},
	} {
		var got []string
		for _, ns := range recordOf(t, c.input).Namespaces {
			for _, found := range ns.Collisions {
				got = append(got, fmt.Sprintf("%s%v:%d", found.Variable, found.Services, found.Exposed))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestWorkloadsThatUseALinkAreMarked(t *testing.T) {
	for container, want := range map[string]string{
		`args: ["--db=$(DB_SERVICE_HOST)"]`:                               "DB_SERVICE_HOST",
		`command: [sh, -c, "cost $5; run ${DB_PORT_80_TCP_ADDR}"]`:        "DB_PORT_80_TCP_ADDR",
		`env: [{name: URL, value: "$(DB_PORT)"}]`:                         "DB_PORT",
		`env: [{name: DB_PORT, value: "1"}], args: ["$(DB_PORT)"]`:        "",
		`args: ["$(KUBERNETES_SERVICE_HOST)", "$(NOTHING_SERVICE_HOST)"]`: "",
	} {
		ns := recordOf(t, serviceOn80("name: db"), object("Pod", "name: p", podSpec("", container))).Namespaces[0]
		if got := ns.WithLinks[0].UsesLink; got != want {
			t.Errorf("%s: got %q, want %q", container, got, want)
		}
	}
}
