package waits

import (
	"time"

	"podtriage/probes/internal/kernel/sockdiag"
)

// traffic is a connection's tcp_info counters as requests and responses, whichever side the app is on.
type traffic struct {
	requests, responses         uint32 // segments with data
	requestBytes, responseBytes uint64
	serverAcks, clientAcks      uint32 // segments with no data
	sinceRequest, sinceResponse time.Duration
}

func trafficOf(info sockdiag.Info, inbound bool) traffic {
	sent := info.Sent - min(info.Resent+info.Duplicated, max(info.Sent, 1)-1) // retransmits carry no new data
	if inbound {
		return traffic{
			requests: info.Received, requestBytes: info.BytesReceived, clientAcks: info.BareAcks, sinceRequest: info.SinceReceived,
			responses: sent, responseBytes: info.BytesSent, serverAcks: info.OwnBareAcks, sinceResponse: info.SinceSent,
		}
	}
	return traffic{
		requests: sent, requestBytes: info.BytesSent, clientAcks: info.OwnBareAcks, sinceRequest: info.SinceSent,
		responses: info.Received, responseBytes: info.BytesReceived, serverAcks: info.BareAcks, sinceResponse: info.SinceReceived,
	}
}

// since gives what was added to the counters. The ages stay as they are.
func (t traffic) since(earlier traffic) traffic {
	t.requests -= min(earlier.requests, t.requests)
	t.responses -= min(earlier.responses, t.responses)
	t.requestBytes -= min(earlier.requestBytes, t.requestBytes)
	t.responseBytes -= min(earlier.responseBytes, t.responseBytes)
	t.serverAcks -= min(earlier.serverAcks, t.serverAcks)
	t.clientAcks -= min(earlier.clientAcks, t.clientAcks)
	return t
}

// isTie reports whether both sides last sent in the same tick of the kernel's clock, so that their order is not known.
func (t traffic) isTie() bool { return t.responses > 0 && t.sinceRequest == t.sinceResponse }

// trafficIn gives a sample's traffic without what only closes the connection: the client's FIN, TLS's close_notify, and
// an answer that came after the client had left. farewell is the bytes that the client sent as it left.
func (c *conversation) trafficIn(s sockdiag.Socket, now time.Time) (current traffic, farewell uint64) {
	current = trafficOf(s.Info, c.inbound)
	c.clientLeft = c.clientLeft || c.inbound && s.State == sockdiag.CloseWait
	if !c.sampled || s.State == sockdiag.Established {
		return current, 0
	}
	added, elapsed := current.since(c.seen), now.Sub(c.seenAt)
	if added.requestBytes >= heartbeatBytes {
		return current, 0
	}
	farewell = added.requestBytes
	c.clientLeft = c.clientLeft || c.inbound && farewell > 0
	current.requests, current.requestBytes, current.sinceRequest = c.seen.requests, c.seen.requestBytes, c.seen.sinceRequest+elapsed

	const fin = 1
	echoesFarewell := added.requests > 0 && max(added.responseBytes, farewell)-min(added.responseBytes, farewell) <= fin
	if added.responseBytes == 0 || echoesFarewell || c.answersTooLate(s) {
		current.responses, current.responseBytes, current.sinceResponse = c.seen.responses, c.seen.responseBytes, c.seen.sinceResponse+elapsed
	}
	return current, farewell
}

// answersTooLate reports whether the app wrote to a client that had closed, and so acknowledged none of it. A server
// that cancels its handler writes an error at that very moment.
func (c *conversation) answersTooLate(s sockdiag.Socket) bool {
	return c.clientLeft && s.Info.BytesSent > c.seen.responseBytes && s.Info.BytesAcked == c.before.BytesAcked
}
