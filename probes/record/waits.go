package record

// Waits is who waited for whom on the pod's connections, sampled through the watch. The side of a connection that sent
// data last counts as waiting. Lists are bounded, with the longest waits first.
type Waits struct {
	// FollowedShare is below 1 when there were too many busy connections to follow them all. The counts
	// are then scaled up from that share. Idle connections are always counted.
	FollowedShare float64 `json:"followed_share"`
	// ActiveMean is the mean number of requests that the app had read and not answered, without
	// those that it holds as long polls.
	ActiveMean float64 `json:"active_mean"`
	// ProxyPort is the port of the proxy to which the app's connections are redirected. ProxyWaitingMean is the mean
	// number of that proxy's connections that waited for a peer.
	ProxyPort        uint16  `json:"proxy_port,omitempty"`
	ProxyWaitingMean float64 `json:"proxy_waiting_mean,omitempty"`

	Listeners    []Listener   `json:"listeners,omitempty"`
	Dependencies []Dependency `json:"dependencies,omitempty"`
	Resolvers    []Resolver   `json:"resolvers,omitempty"`
	// Unsampled is nil where the network's counters are not the pod's alone.
	Unsampled *Unsampled `json:"unsampled,omitempty"`
}

// Listener is the requests that came to one listening socket. Counts are peaks, unless they are
// named Mean or say otherwise.
type Listener struct {
	Address string `json:"address"`
	// Unix sockets show their queue and their open connections, and nothing of single requests.
	Unix bool `json:"unix,omitempty"`
	// Foreign is set when it is known that no process of the app's container holds the socket.
	Foreign bool `json:"foreign,omitempty"`
	UID     int  `json:"uid,omitempty"` // of a TCP listener

	// Queued is the requests that were not yet accepted or not yet read. Unread is those of them that had been accepted.
	Queued         int     `json:"queued"`
	Unread         int     `json:"unread,omitempty"`
	QueuedMean     float64 `json:"queued_mean"`
	OldestQueuedMS float64 `json:"oldest_queued_ms"`
	// QueuedMS is how much of the watch had a queue that did not clear at once.
	QueuedMS float64 `json:"queued_ms"`

	// InProgress is the requests that were read and not answered. Held is those among them that are
	// old enough to be long polls, with their client still there.
	InProgress     int     `json:"in_progress"`
	InProgressMean float64 `json:"in_progress_mean"`
	Held           int     `json:"held,omitempty"`
	OldestMS       float64 `json:"oldest_ms"`

	// Ended is a lower bound on the requests that ended during the watch. Slow is those that were slow, but shorter
	// than a long poll, and Late those that took longer still.
	Ended      int     `json:"ended"`
	Slow       int     `json:"slow,omitempty"`
	SlowMeanMS float64 `json:"slow_mean_ms,omitempty"`
	Late       int     `json:"late,omitempty"`
	// Slower counts the samples at which a slow request ended with a new highest latency.
	Slower int `json:"slower,omitempty"`
	// Abandoned is the clients that hung up on an unanswered request, during the watch or just before.
	Abandoned int `json:"abandoned,omitempty"`
	// Growth is how many more slow requests were open at the end than at the start. Rises counts the samples at which
	// their number reached a new peak.
	Growth int `json:"growth,omitempty"`
	Rises  int `json:"rises,omitempty"`

	Delivery Delivery `json:"delivery"`
}

// Dependency is the pod's connections to one peer. Counts are peaks, unless they are named Mean
// or say otherwise.
type Dependency struct {
	Address string `json:"address"`
	// Service is the peer's name, where the Service links tell it.
	Service string `json:"service,omitempty"`
	// Local is set when the peer is one of the Listeners.
	Local bool `json:"local,omitempty"`
	// Foreign is set when another container of the pod holds the connections.
	Foreign bool `json:"foreign,omitempty"`
	// Proxied is set when the app's connections end at a proxy in the pod. ProxysOwn counts that proxy's connections to
	// this address, which are used only for Delivery.
	Proxied   bool `json:"proxied,omitempty"`
	ProxysOwn int  `json:"proxys_own,omitempty"`

	Connections     int     `json:"connections"`
	ConnectionsMean float64 `json:"connections_mean"`
	// Waiting is the connections whose request the peer had acknowledged and not answered.
	Waiting     int     `json:"waiting"`
	WaitingMean float64 `json:"waiting_mean"`
	OldestMS    float64 `json:"oldest_ms"`
	// BehindMean is the mean number of the app's incoming requests that may be held up by these waits.
	BehindMean float64 `json:"behind_mean,omitempty"`
	// IdleMean is WaitingMean at the samples when the app had no request, as with a background poll.
	IdleMean float64 `json:"idle_mean,omitempty"`
	// Answers counts the sampled waits that ended during the watch.
	Answers      int     `json:"answers,omitempty"`
	AnswerMeanMS float64 `json:"answer_mean_ms,omitempty"`
	// NotReading is the connections on which the peer took no more data, for up to NotReadingMS.
	NotReading   int     `json:"not_reading,omitempty"`
	NotReadingMS float64 `json:"not_reading_ms,omitempty"`

	Delivery Delivery `json:"delivery"`
}

// Delivery is the TCP retransmits and stalls on the open connections of a listener, or to a peer.
type Delivery struct {
	// Segments counts the data segments sent during the watch, and Senders the connections that sent them.
	// Retransmitted counts those sent again, and Lossy their connections. Stuck connections are left out.
	Segments      int64 `json:"segments"`
	Senders       int   `json:"senders,omitempty"`
	Retransmitted int64 `json:"retransmitted,omitempty"`
	Lossy         int   `json:"lossy,omitempty"`
	// Overdue is how often a sample found a connection waiting for a late acknowledgement.
	Overdue int `json:"overdue,omitempty"`
	// Stuck is the most connections at once that got no acknowledgement however often they tried,
	// for up to StuckMS.
	Stuck   int     `json:"stuck,omitempty"`
	StuckMS float64 `json:"stuck_ms,omitempty"`
	// Open is the connections at the last sample, and CloseWait those that only the other side had
	// closed. Leaked is the growth of both together, and LeakRises the samples at which it grew.
	Open      int `json:"open"`
	CloseWait int `json:"close_wait,omitempty"`
	Leaked    int `json:"leaked,omitempty"`
	LeakRises int `json:"leak_rises,omitempty"`
}

// Resolver is the app's own DNS queries to one server that stayed unanswered.
type Resolver struct {
	// Address is empty for the lookups of musl, whose sockets name no server.
	Address string `json:"address"`
	// Ended is how many of the Stalled queries had their socket closed during the watch.
	Stalled   int     `json:"stalled"`
	Ended     int     `json:"ended"`
	LongestMS float64 `json:"longest_ms"`
}

// Unsampled is what the network's counters show of connections that came and went between two
// samples, without podtriage's own.
type Unsampled struct {
	Accepted int64 `json:"accepted"`
	// Connects is all of the pod's, and Failed those that were refused or found no route.
	Connects      int64 `json:"connects"`
	Failed        int64 `json:"failed"`
	ShortConnects int64 `json:"short_connects"`
	Segments      int64 `json:"segments"`
	Retransmitted int64 `json:"retransmitted"`
	// SYNRetransmits counts all in the pod, including podtriage's own and its listeners' SYN-ACKs.
	SYNRetransmits int64 `json:"syn_retransmits"`
}
