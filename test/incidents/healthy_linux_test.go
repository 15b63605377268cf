package incidents

import (
	"strings"
	"testing"
	"time"

	"podtriage/test/testlab"
)

var quick = traffic{path: "/ok", perSecond: 5}

func TestHealthyStreams(t *testing.T) {
	longPolls := subscribers{path: "/sleep/20000", count: 16}
	stage(t,
		incident{name: "long-polls-node", app: node(), then: longPolls.join, users: quick},
		incident{name: "long-polls-alone-python", app: python("server.py"), then: longPolls.join},
		incident{name: "long-polls-python-behind-nginx", then: longPolls.join, users: quick,
			app: python("server.py --port 8081").behindNginx("proxy_pass http://127.0.0.1:8081")},
		incident{name: "long-polls-passed-on-go", app: golang(""), users: quick,
			then: subscribers{path: "/call/20000", count: 16}.join},
		incident{name: "short-polls-go", app: golang(""), then: subscribers{path: "/sleep/3000", count: 8}.join, users: quick},
		incident{name: "server-sent-events-node", app: node(), users: quick,
			then: subscribers{path: "/events/7000", count: 12}.join},
		// The clients' heartbeats get no answer, so they have nearly always spoken last.
		incident{name: "heartbeats-node", app: node(), users: quick,
			then: subscribers{path: upgradePath, count: 12, ping: 3 * time.Second}.join},
		incident{name: "slow-download-go", app: golang(""), users: quick,
			then: subscribers{path: "/download", count: 3, pause: 200 * time.Millisecond}.join},
	)
}

func TestHealthyPools(t *testing.T) {
	// A burst leaves idle connections behind, both from the clients and to the API.
	burst := func(s *scene) {
		client := s.client(traffic{keepAlive: true})
		for range 30 {
			go func() { _ = get(s.t.Context(), client, "/call/300", discard) }()
		}
	}
	stage(t,
		incident{name: "idle-keep-alive-go", app: golang(""), then: burst, users: quick},
		incident{name: "closed-by-the-server-python", app: python("server.py --beside idle_pool"), users: quick},
		incident{name: "idle-threads-java", app: java(400), users: traffic{path: "/query/2", perSecond: 15, keepAlive: true}},
	)
}

func TestHealthyDependencies(t *testing.T) {
	stage(t,
		incident{name: "50-ms-python", app: python("server.py --workers 4"), users: traffic{path: "/connect/50", perSecond: 20}},
		incident{name: "50-ms-node", app: node(), users: traffic{path: "/query/50", perSecond: 15, keepAlive: true}},
		incident{name: "http2-go", app: golang(""), users: traffic{path: "/call2/20", perSecond: 1, http2: true}},
		// Each request is refused on ::1 before it connects to 127.0.0.1.
		incident{name: "localhost-fallback-python", users: traffic{path: "/sidecar", perSecond: 8},
			app: python("server.py").beside(python("server.py --host 127.0.0.1 --port 8081")), then: awaitSidecar},
	)
}

func TestHealthyBackgroundWork(t *testing.T) {
	stage(t,
		incident{name: "blocking-pop-python", app: python("jobs.py pop_jobs"), prepare: startJobQueue},
		incident{name: "blocking-pop-beside-web-python", app: python("server.py --beside pop_jobs"), prepare: startJobQueue, users: quick},
		incident{name: "metrics-sender-python", app: python("server.py --beside send_metrics"), then: wantCollected, users: quick},
		incident{name: "log-per-request-node", app: node(), then: wantCollected, users: traffic{path: "/report", perSecond: 8}},
		incident{name: "busy-thread-go", app: golang("-crunch"), users: quick},
		incident{name: "standby-on-file-lock-python", app: python("server.py --beside stand_by"), prepare: holdLedger, users: quick},
		incident{name: "slow-consumer-shell", app: python("jobs.py consume <&3").after("mkfifo rows; yes row >rows & exec 3<rows"),
			then: wantCollected},
	)
}

func awaitSidecar(s *scene) {
	client := s.client(traffic{})
	testlab.Eventually(s.t, "the sidecar to answer", func() bool { return get(s.t.Context(), client, "/sidecar", discard) == nil })
}

// wantCollected is a witness that the app's lines still reach the collector.
func wantCollected(s *scene) {
	s.witness(func(time.Time) {
		before := s.peers.collected.Load()
		testlab.Eventually(s.t, "another line at the collector", func() bool { return s.peers.collected.Load() > before })
	})
}

// startJobQueue starts an empty Redis. Its witness is a job that the app then takes.
func startJobQueue(s *scene) {
	host := s.Network.Server
	redis := testlab.Start(s.t, testlab.Command{
		Program: "redis-server", Args: []string{"--save", "", "--protected-mode", "no"}, Dir: s.dir, Net: host,
	})
	testlab.Eventually(s.t, "Redis to start", func() bool { return strings.Contains(redis.Stdout(), "Ready to accept") })
	s.witness(func(time.Time) {
		host.Exec(s.t, "redis-cli", "rpush", "jobs", "invoice-7")
		testlab.Eventually(s.t, "the app to take a job", func() bool { return strings.Contains(s.Init.Stdout(), "invoice-7") })
	})
}
