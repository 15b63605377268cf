package waits

import (
	"testing"
	"time"

	"podtriage/internal/method"
	"podtriage/probes/record"
)

func ms(counts ...int) (lengths []time.Duration) {
	for _, count := range counts {
		lengths = append(lengths, time.Duration(count)*time.Millisecond)
	}
	return lengths
}

// A shape has the size of each write of a request, and of its answer.
type shape struct{ request, answer []int }

func keptOpen(pause time.Duration, latencies []time.Duration, messages shape) talk {
	return talk{clients: 4, pause: pause, latencies: latencies, shape: messages}
}

func reconnecting(library tlsLibrary, latencies []time.Duration) talk {
	return talk{clients: 4, pause: time.Second, latencies: latencies, shape: shape{[]int{150}, []int{180}}, tls: library, reconnects: true}
}

func (k talk) cancelling() talk {
	k.answersLeavers = true
	return k
}

func talks() map[string]talk {
	const rest, brisk = 1500 * time.Millisecond, 100 * time.Millisecond
	quick, slow, mixed, hang := ms(0), ms(300), ms(0, 0, 0, 400), ms(5000)
	small, post := shape{[]int{120}, []int{150}}, shape{[]int{200, 90}, []int{150}}
	split, large := shape{[]int{120}, []int{150, 20}}, shape{[]int{400}, []int{30000}}
	return map[string]talk{
		"resting-quick":                      keptOpen(rest, quick, small),
		"resting-quick-posts":                keptOpen(rest, quick, post),
		"resting-quick-large-answers":        keptOpen(rest, quick, large),
		"resting-mixed-large-answers":        keptOpen(rest, mixed, large),
		"resting-slow":                       keptOpen(rest, slow, split),
		"brisk-quick-split-answers":          keptOpen(brisk, quick, split),
		"brisk-mixed-posts":                  keptOpen(brisk, mixed, post),
		"brisk-mixed-large-answers":          keptOpen(brisk, mixed, large),
		"back-to-back-slow":                  keptOpen(0, slow, small),
		"back-to-back-slow-posts":            keptOpen(0, slow, post),
		"back-to-back-slow-split-answers":    keptOpen(0, slow, split),
		"back-to-back-slow-large-answers":    keptOpen(0, slow, large),
		"back-to-back-100-ms-large-answers":  keptOpen(0, ms(100), large),
		"back-to-back-1200-ms-split-answers": keptOpen(0, ms(1200), split),
		"back-to-back-mixed":                 keptOpen(0, mixed, small),
		"reconnecting-slow":                  reconnecting(noTLS, slow),
		"reconnecting-hang":                  reconnecting(noTLS, hang),
		"reconnecting-cancelled":             reconnecting(noTLS, hang).cancelling(),
		"go-tls-quick":                       reconnecting(goTLS, quick),
		"go-tls-slow":                        reconnecting(goTLS, slow),
		"go-tls-hang":                        reconnecting(goTLS, hang),
		"go-tls-cancelled":                   reconnecting(goTLS, hang).cancelling(),
		"openssl-quick":                      reconnecting(openSSL, quick),
		"openssl-mixed":                      reconnecting(openSSL, mixed),
		"openssl-slow":                       reconnecting(openSSL, slow),
		"openssl-hang":                       reconnecting(openSSL, hang),
		"openssl-cancelled":                  reconnecting(openSSL, hang).cancelling(),
	}
}

// measured adds up the clients' own stopwatches, for the requests that ended during the trace.
func (r trace) measured() (all record.Latencies, slow, givenUp float64) {
	for _, o := range r.Outcomes {
		if o.End.Before(r.Listings[0].At) || o.End.After(r.Listings[len(r.Listings)-1].At) {
			continue
		}
		took := o.End.Sub(o.Start)
		all = all.Plus(record.Latencies{Count: 1, TotalMS: 1000 * took.Seconds()})
		if o.GaveUp {
			givenUp++
		} else if took >= method.DefaultSlow {
			slow++
		}
	}
	return all, slow, givenUp
}

func TestBothEndsAgreeWithTheClientsStopwatch(t *testing.T) {
	const tickMS = 4
	for name, k := range talks() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			near := func(what string, got, want, slack float64) {
				if got < 0.75*want-slack || got > 1.3*want+slack {
					t.Errorf("%s: got %.0f, and the clients measured %.0f", what, got, want)
				}
			}
			recorded := traceOf(t, name, k)
			all, slow, givenUp := recorded.measured()
			slices := recorded.replay().Slices(recorded.Listings[0].At, noFacts, nil)

			server := slices.Listeners[0]
			near("the server's latency", server.Answered.Plus(server.AnsweredPolls).Plus(server.GivenUp).MeanMS(), all.MeanMS(), tickMS)
			near("slow requests", server.AnsweredSlowly.Count+server.AnsweredPolls.Count, slow, 0)
			near("requests given up", server.GivenUp.Count, givenUp, 0)

			calls := slices.Peers[0]
			var waitedMS float64
			for i, length := range slices.SliceMS {
				waitedMS += length * (calls.Calls.At(i) + calls.Long.At(i) + calls.Standing.At(i) + calls.Unconfirmed.At(i))
			}
			near("the caller's wait", waitedMS/all.Count, all.MeanMS(), tickMS)
			if calls.Retransmitting != nil {
				t.Errorf("nothing was lost, and calls are said to have waited for it: %v", calls.Retransmitting)
			}
			near("calls given up", calls.GivenUp.Count+calls.LeftUnconfirmed.Count, givenUp, 0)
		})
	}
}
