package servicelinks

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var redis = Service{Name: "redis", ClusterIP: "10.96.237.212", Ports: []Port{
	{Name: "client", Number: 6379}, {Name: "bus-udp", Number: 16379, Protocol: "UDP"},
}}

// The expected lines are a real kubelet's.
func TestVariablesAreTheKubelets(t *testing.T) {
	want := strings.Fields(`
		REDIS_PORT=tcp://10.96.237.212:6379
		REDIS_PORT_16379_UDP=udp://10.96.237.212:16379
		REDIS_PORT_16379_UDP_ADDR=10.96.237.212
		REDIS_PORT_16379_UDP_PORT=16379
		REDIS_PORT_16379_UDP_PROTO=udp
		REDIS_PORT_6379_TCP=tcp://10.96.237.212:6379
		REDIS_PORT_6379_TCP_ADDR=10.96.237.212
		REDIS_PORT_6379_TCP_PORT=6379
		REDIS_PORT_6379_TCP_PROTO=tcp
		REDIS_SERVICE_HOST=10.96.237.212
		REDIS_SERVICE_PORT=6379
		REDIS_SERVICE_PORT_BUS_UDP=16379
		REDIS_SERVICE_PORT_CLIENT=6379`)
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(redis.Variables()))); diff != "" {
		t.Error(diff)
	}
	if links := (Service{Name: "headless", ClusterIP: "None", Ports: []Port{{Number: 80}}}).Variables(); links != nil {
		t.Errorf("a headless Service gave %v", links)
	}
}

func TestRecognise(t *testing.T) {
	plain := func(name, ip string) []string {
		return Service{Name: name, ClusterIP: ip, Ports: []Port{{Number: 80}}}.Variables()
	}
	cases := map[string]struct {
		links, own []string // own overrides links
		services   int
	}{
		"look-alikes alone": {own: []string{
			"DB_SERVICE_HOST=10.0.0.1", "DB_SERVICE_PORT=5432", "DB_PORT=tcp://10.0.0.1:5432", "HTTP_PORT=80", "X_PORT_80_TCP_ADDR=10.0.0.1",
		}},
		"Docker's links": {own: []string{
			"DB_PORT=tcp://172.17.0.5:5432", "DB_PORT_5432_TCP=tcp://172.17.0.5:5432", "DB_PORT_5432_TCP_PROTO=tcp",
			"DB_PORT_5432_TCP_PORT=5432", "DB_PORT_5432_TCP_ADDR=172.17.0.5",
		}},
		"look-alikes beside a Service": {links: redis.Variables(), services: 1, own: []string{
			"REDIS_SERVICE_PORT_ADMIN=9000", "REDIS_PORT_7000_TCP_PORT=7000", "REDIS_SERVICE_PORT_lower=6379", "REDIS_SERVICE_NAME=redis",
		}},
		"the pod overrides NAME_PORT": {links: redis.Variables(), own: []string{"REDIS_PORT=6379"}, services: 1},
		"the pod overrides the host":  {links: redis.Variables(), own: []string{"REDIS_SERVICE_HOST=cache.example.com"}, services: 1},
		"IPv6, SCTP, a leading digit": {services: 1, links: Service{
			Name: "5g-core", ClusterIP: "fd00::a", Ports: []Port{{Name: "n2", Number: 38412, Protocol: "SCTP"}},
		}.Variables()},
		"one number, two protocols": {services: 1, links: Service{
			Name: "dns", ClusterIP: "10.96.0.10", Ports: []Port{{Name: "udp", Number: 53, Protocol: "UDP"}, {Name: "tcp", Number: 53}},
		}.Variables()},
		"names that clash": {services: 3, links: slices.Concat(
			plain("a", "10.0.0.1"), plain("a-service", "10.0.0.2"), plain("a-port-80-tcp", "10.0.0.3"),
		)},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			environ := overlay(c.links, c.own)
			got := Recognise(environ)
			if len(got.Services) != c.services {
				t.Errorf("found %+v, want %d Services", got.Services, c.services)
			}
			for i, entry := range environ {
				if want := !slices.Contains(c.own, entry); got.IsLink[i] != want {
					t.Errorf("%s: link = %v, want %v", entry, got.IsLink[i], want)
				}
			}
		})
	}
}

// overlay merges as the kubelet does: of two variables with one name, the later stays.
func overlay(lists ...[]string) []string {
	var environ []string
	position := map[string]int{}
	for _, entry := range slices.Concat(lists...) {
		name, _, _ := strings.Cut(entry, "=")
		if i, taken := position[name]; taken {
			environ[i] = entry
		} else {
			position[name], environ = len(environ), append(environ, entry)
		}
	}
	return environ
}

func randomServices(random *rand.Rand, count int) []string {
	words := []string{"api", "service", "port", "tcp", "80", "host", "addr"}
	var environ []string
	for i := range count {
		service := Service{
			Name:      fmt.Sprintf("%s-%s-n%d", words[random.IntN(len(words))], words[random.IntN(len(words))], i),
			ClusterIP: fmt.Sprintf([]string{"10.96.%d.%d", "fd00::%d:%d"}[random.IntN(2)], i/250, 1+i%250),
		}
		for p := range 1 + random.IntN(3) {
			service.Ports = append(service.Ports, Port{
				Name:   fmt.Sprint(words[random.IntN(len(words))], "-", p),
				Number: 80 + p, Protocol: []string{"TCP", "UDP", "SCTP"}[random.IntN(3)],
			})
		}
		environ = append(environ, service.Variables()...)
	}
	random.Shuffle(len(environ), func(i, j int) { environ[i], environ[j] = environ[j], environ[i] })
	return environ
}

func TestEveryGeneratedLinkIsRecognised(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		count := 1 + random.IntN(60)
		environ := randomServices(random, count)
		got := Recognise(environ)
		bytes := 0
		for _, service := range got.Services {
			bytes += service.Bytes
		}
		if i := slices.Index(got.IsLink, false); i >= 0 {
			t.Fatalf("missed %s", environ[i])
		}
		if len(got.Services) != count || bytes != Bytes(environ) {
			t.Fatalf("found %d Services of %d bytes, want %d of %d", len(got.Services), bytes, count, Bytes(environ))
		}
	}
}

func TestExecLimitHasAFloorAndACap(t *testing.T) {
	for stack, want := range map[uint64]int{256 << 10: 128 << 10, 8 << 20: 2 << 20, 1 << 63: 6 << 20} {
		if got := ExecLimit(stack); got != want {
			t.Errorf("ExecLimit(%d) = %d, want %d", stack, got, want)
		}
	}
}

func TestWorkloadName(t *testing.T) {
	for pod, want := range map[string]string{
		"web-7d9f8b6c5d-x7k2p": "web", "kafka-rest-0": "kafka-rest", "agent-x7k2p": "agent", "my-redis": "my-redis", "app": "app",
	} {
		if got := WorkloadName(pod); got != want {
			t.Errorf("WorkloadName(%q) = %q, want %q", pod, got, want)
		}
	}
}

func FuzzRecognise(f *testing.F) {
	f.Add(strings.Join(redis.Variables(), "\n"))
	f.Fuzz(func(t *testing.T, text string) {
		got := Recognise(strings.Split(text, "\n"))
		counted := 0
		for _, service := range got.Services {
			counted += service.Variables
		}
		if marked := len(slices.DeleteFunc(got.IsLink, func(link bool) bool { return !link })); counted != marked {
			t.Errorf("the Services have %d links, but %d are marked", counted, marked)
		}
	})
}

// The time per variable must not grow with their number.
func BenchmarkRecognise(b *testing.B) {
	for _, services := range []int{230, 2300, 23000} {
		environ := randomServices(rand.New(rand.NewPCG(1, 2)), services)
		b.Run(fmt.Sprintf("variables=%d", len(environ)), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Recognise(environ)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(environ)), "ns/variable")
		})
	}
}
