package incidents

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"podtriage/test/testlab"
)

const (
	appURL = "http://" + testlab.ClientIP + ":8080"

	// giveUpAfter is the usual timeout of the users' client.
	giveUpAfter = 5 * time.Second
	// usualSlow is far above what a healthy app takes, even on a busy machine.
	usualSlow = time.Second
	// usualHurtShare is the least share of slow or failed requests that counts as suffering.
	usualHurtShare = 0.5
	// mostHurtShare allows a healthy app the odd slow request when the machine is busy.
	mostHurtShare = 0.05
	rareEvery     = 20
	// joinGap keeps clients from moving in step.
	joinGap = 250 * time.Millisecond
)

// traffic is an open loop: requests go out on time, whatever became of the earlier ones.
type traffic struct {
	path      string
	perSecond int
	rarePath  string // replaces path in one request of rareEvery
	keepAlive bool   // otherwise each request has a new connection
	http2     bool
	tls       bool
	// callers, if set, makes a closed loop instead: each waits for its answer, and then for pause.
	callers int
	pause   time.Duration

	patience  time.Duration // giveUpAfter if zero
	slow      time.Duration // a request that takes this long is hurt; usualSlow if zero
	hurtShare float64       // a fault must hurt this share of the requests; usualHurtShare if zero
}

type request struct {
	start, end time.Time // no end while it waits
	err        error
}

// A requestLog is the users' own account of the app.
type requestLog struct {
	mu       sync.Mutex
	requests []*request
}

// client calls from the router, so that the faults on the way to the peers spare it.
func (s *scene) client(users traffic) *http.Client {
	transport := &http.Transport{
		DialContext:         s.Network.Router.Dial,
		DisableKeepAlives:   !users.keepAlive && !users.http2,
		MaxIdleConnsPerHost: 100,
	}
	if users.http2 {
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetUnencryptedHTTP2(true)
	}
	if users.tls {
		transport.DialContext = overTLS(s.Network.Router.Dial)
	}
	return &http.Client{Transport: transport, Timeout: cmp.Or(users.patience, giveUpAfter)}
}

// get reads the body with read. Any status but 200 and 101 is an error.
func get(ctx context.Context, client *http.Client, path string, read func(body io.Reader) error) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, appURL+path, nil)
	if err != nil {
		return err
	}
	if path == upgradePath {
		req.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"heartbeats"}}
	}
	response, err := client.Do(req)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode > http.StatusOK {
		return errors.New(response.Status)
	}
	return read(response.Body)
}

func discard(body io.Reader) error {
	_, err := io.Copy(io.Discard, body)
	return err
}

func (s *scene) awaitApp(users traffic) {
	client := s.client(traffic{tls: users.tls, http2: users.http2})
	testlab.Eventually(s.t, "the app to answer", func() bool {
		if s.Init.Ended() {
			s.t.Fatalf("the app has ended:\n%s", s.Init.Stderr())
		}
		return get(s.t.Context(), client, "/ok", discard) == nil
	})
}

// send starts the traffic, as a witness that users suffer or that they do not.
func (s *scene) send(users traffic, suffering bool) {
	log := &s.requests
	client := s.client(users)
	var sent atomic.Int64
	call := func() error {
		if users.rarePath != "" && sent.Add(1)%rareEvery == 0 {
			return get(s.t.Context(), client, users.rarePath, discard)
		}
		return get(s.t.Context(), client, users.path, discard)
	}
	for range users.callers {
		go func() {
			for s.t.Context().Err() == nil {
				log.record(call)
				time.Sleep(users.pause)
			}
		}()
		time.Sleep(joinGap)
	}
	if users.callers == 0 {
		go s.every(time.Second/time.Duration(users.perSecond), func() { go log.record(call) })
	}

	s.witness(func(watchedFrom time.Time) {
		total, slow, failed := log.count(watchedFrom, cmp.Or(users.slow, usualSlow))
		s.t.Logf("of %d requests, %d were slow and %d failed", total, slow, failed)
		hurtShare := float64(slow+failed) / float64(total)
		switch {
		case total == 0:
			s.t.Error("no request was sent")
		case suffering && hurtShare < cmp.Or(users.hurtShare, usualHurtShare):
			s.t.Error("too few users suffered")
		case !suffering && (failed > 0 || hurtShare > mostHurtShare):
			s.t.Error("users suffered")
		}
	})
}

// every calls f at that interval until the test ends.
func (s *scene) every(interval time.Duration, f func()) {
	for ticks := time.Tick(interval); s.t.Context().Err() == nil; <-ticks {
		f()
	}
}

func (l *requestLog) record(call func() error) {
	r := &request{start: time.Now()}
	l.mu.Lock()
	l.requests = append(l.requests, r)
	l.mu.Unlock()

	err := call()
	l.mu.Lock()
	defer l.mu.Unlock()
	r.end, r.err = time.Now(), err
}

// count sorts the requests that started since from. One that still waits counts once it is slow.
func (l *requestLog) count(from time.Time, slowAfter time.Duration) (total, slow, failed int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.requests {
		isSlow := cmp.Or(r.end, time.Now()).Sub(r.start) >= slowAfter
		if r.start.Before(from) || (r.end.IsZero() && !isSlow) {
			continue
		}
		total++
		if r.err != nil {
			failed++
		} else if isSlow {
			slow++
		}
	}
	return total, slow, failed
}

// mostTimedOut reports whether most of the requests that have ended since from were given up by their client.
func (l *requestLog) mostTimedOut(from time.Time) bool {
	const clearMajority = 0.8
	l.mu.Lock()
	defer l.mu.Unlock()
	ended, timedOut := 0.0, 0.0
	for _, r := range l.requests {
		if r.end.After(from) {
			ended++
			if os.IsTimeout(r.err) {
				timedOut++
			}
		}
	}
	return timedOut > clearMajority*ended
}

// upgradePath turns a connection into a two-way stream, as a WebSocket does.
const upgradePath = "/upgrade"

// subscribers are patient clients, who ask again whenever an answer ends.
type subscribers struct {
	path  string
	count int
	pause time.Duration // after each read of up to 16 KiB
	over  traffic       // says which protocol they speak
	ping  time.Duration // how often each sends a heartbeat, on upgradePath
}

// join brings the subscribers in one by one, as witnesses that they get data and no error.
func (subs subscribers) join(s *scene) {
	s.awaitApp(subs.over)
	var reads, failures atomic.Int64
	client := s.client(subs.over.keptAlive())
	client.Timeout = 0
	read := func(body io.Reader) error {
		if stream, ok := body.(io.Writer); ok {
			go s.every(subs.ping, func() { _, _ = io.WriteString(stream, "ping\n") })
		}
		for buffer := make([]byte, 16<<10); ; time.Sleep(subs.pause) {
			n, err := body.Read(buffer)
			if n > 0 {
				reads.Add(1)
			}
			if err != nil {
				return err
			}
		}
	}
	for range subs.count {
		go func() {
			for errors.Is(get(s.t.Context(), client, subs.path, read), io.EOF) {
				continue
			}
			failures.Add(1)
		}()
		time.Sleep(joinGap)
	}
	s.witness(func(time.Time) {
		before := reads.Load()
		testlab.Eventually(s.t, "a subscriber to get more data", func() bool { return reads.Load() > before || failures.Load() > 0 })
		if failures.Load() > 0 {
			s.t.Errorf("%d of %d subscribers failed", failures.Load(), subs.count)
		}
	})
}
