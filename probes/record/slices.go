package record

// Slices is the watch in slices of time, about five a second: how many requests were in the pod
// during each, and what its connections and threads did meanwhile. The time budget is made from it.
type Slices struct {
	// SlowMS is the latency from which a request counts as slow.
	SlowMS float64 `json:"slow_ms"`
	// SliceMS has the length of each slice. In a long watch, old slices are merged.
	SliceMS Series `json:"slice_ms,omitempty"`

	// These are bounded, with the busiest first.
	Listeners []ListenerSlices `json:"listeners,omitempty"`
	Peers     []PeerSlices     `json:"peers,omitempty"`
	Resolvers []ResolverSlices `json:"resolvers,omitempty"`
	Threads   ThreadSlices     `json:"threads,omitzero"`
	// RefusedBy is the hosts that refused connects. The kernel does not tell the port.
	RefusedBy []string `json:"refused_by,omitempty"`
}

// Series has one value for each slice: the mean number of requests, connections or threads in some
// state. It is nil when all are 0.
type Series []float64

// At gives the value for one slice.
func (s Series) At(slice int) float64 {
	if slice >= len(s) {
		return 0
	}
	return s[slice]
}

// ListenerSlices is the requests of one listener. A request lasts from its arrival to the end of
// its answer, and is in one of Quick, Slow, Polls and Long.
type ListenerSlices struct {
	Address string `json:"address"`
	Unix    bool   `json:"unix,omitempty"`
	// Foreign is set when another container holds the socket.
	Foreign bool `json:"foreign,omitempty"`

	Quick Series `json:"quick,omitempty"`
	Slow  Series `json:"slow,omitempty"`
	// Polls are slow requests that look like long polls: tiny, or sent as soon as the last had been answered.
	Polls Series `json:"polls,omitempty"`
	// Long requests outlast all that were answered. They hang, or are long polls.
	Long Series `json:"long,omitempty"`
	// Unconfirmed requests look answered, and are in none of the above. Each was the first on its connection, and what
	// followed it at once may have been no answer but the session tickets of TLS 1.3.
	Unconfirmed Series `json:"unconfirmed,omitempty"`
	// Queued is those of any kind that were not yet accepted or read.
	Queued Series `json:"queued,omitempty"`
	// Sending is the answers that waited for their client to read on.
	Sending Series `json:"sending,omitempty"`

	// Answered includes the AnsweredSlowly, and leaves out the AnsweredPolls.
	Answered       Latencies `json:"answered,omitzero"`
	AnsweredSlowly Latencies `json:"answered_slowly,omitzero"`
	AnsweredPolls  Latencies `json:"answered_polls,omitzero"`
	// GivenUp ended with no answer. Unanswered is the Long ones that still wait, at their ages.
	GivenUp    Latencies `json:"given_up,omitzero"`
	Unanswered Latencies `json:"unanswered,omitzero"`
	// LeftUnconfirmed is the Unconfirmed whose clients closed, after they had waited or idled for so long.
	LeftUnconfirmed Latencies `json:"left_unconfirmed,omitzero"`
	// Received counts the segments of data that came from clients to whom the app had ever sent any.
	Received float64 `json:"received,omitempty"`
	// AnswersAfterCalls is the answers that left just after an upstream call of SlowMS or more had ended, of the TimedAnswers.
	AnswersAfterCalls float64 `json:"answers_after_calls,omitempty"`
	TimedAnswers      float64 `json:"timed_answers,omitempty"`
	// Dropped is the connections that brought data, and were closed at once with no answer.
	Dropped float64 `json:"dropped,omitempty"`
	// NagleStalls is how often a sample found a small write held back, of the Sightings of a request.
	NagleStalls int `json:"nagle_stalls,omitempty"`
	Sightings   int `json:"sightings,omitempty"`
	// Starts is the Sightings with all those of a sample that had begun in the same moment counted as one.
	Starts int `json:"starts,omitempty"`
	// Overlaps is how often both sides of a connection spoke out of turn, as they do when it carries several requests at once.
	Overlaps int `json:"overlaps,omitempty"`
}

// Latencies is a number of requests or calls, and the time that they took together.
type Latencies struct {
	Count   float64 `json:"count"`
	TotalMS float64 `json:"total_ms"`
}

// Plus adds two.
func (l Latencies) Plus(other Latencies) Latencies {
	return Latencies{Count: l.Count + other.Count, TotalMS: l.TotalMS + other.TotalMS}
}

// MeanMS is 0 when there are none.
func (l Latencies) MeanMS() float64 {
	if l.Count <= 0 {
		return 0
	}
	return l.TotalMS / l.Count
}

// PeerSlices is the pod's calls to one peer. A call is in one of Calls, Long and Standing.
type PeerSlices struct {
	// Address is empty for all the peers that were too many to tell apart.
	Address string `json:"address"`
	Service string `json:"service,omitempty"`
	// Local is set when the peer is a listener of this pod, and Foreign when another container makes the calls.
	Local   bool `json:"local,omitempty"`
	Foreign bool `json:"foreign,omitempty"`

	Calls Series `json:"calls,omitempty"`
	// Long calls outlast all the requests that were answered.
	Long Series `json:"long,omitempty"`
	// Standing calls began before every request that was open when they were first seen.
	Standing Series `json:"standing,omitempty"`
	// Unconfirmed calls looked answered, and may have gone on: more of the answer came later, or they were as a
	// listener's Unconfirmed and the app closed them.
	Unconfirmed Series `json:"unconfirmed,omitempty"`
	// Retransmitting is the connections that waited for a lost packet to be sent again.
	Retransmitting Series `json:"retransmitting,omitempty"`
	// Blocked is the connections on which the peer took no more data.
	Blocked Series `json:"blocked,omitempty"`
	// Connecting is the connects that waited for a lost SYN, and Handshakes the round trips of the others.
	Connecting Series `json:"connecting,omitempty"`
	Handshakes Series `json:"handshakes,omitempty"`

	// Answered includes the AnsweredSlowly.
	Answered       Latencies `json:"answered,omitzero"`
	AnsweredSlowly Latencies `json:"answered_slowly,omitzero"`
	GivenUp        Latencies `json:"given_up,omitzero"`
	// LeftUnconfirmed is the Unconfirmed that the app closed.
	LeftUnconfirmed Latencies `json:"left_unconfirmed,omitzero"`
	// Connections is those that were opened during the watch, and Resets those that were reset before any answer.
	Connections float64 `json:"connections,omitempty"`
	Resets      float64 `json:"resets,omitempty"`
	// RTTMS is the network's own round trip.
	RTTMS float64 `json:"rtt_ms,omitempty"`
	// NagleStalls is how often a sample found a small write of ours held back, of the Sightings of a call.
	NagleStalls int `json:"nagle_stalls,omitempty"`
	Sightings   int `json:"sightings,omitempty"`
	// Starts is as for a listener.
	Starts int `json:"starts,omitempty"`
	// SplitAnswers is the calls whose answer came in two parts, a delayed ACK apart, of the TimedAnswers.
	SplitAnswers int `json:"split_answers,omitempty"`
	TimedAnswers int `json:"timed_answers,omitempty"`
}

// ResolverSlices is the app's own DNS lookups at one server.
type ResolverSlices struct {
	// Address is empty for the lookups of musl, whose sockets name no server.
	Address string `json:"address"`
	Lookups Series `json:"lookups,omitempty"`
}

// ThreadSlices is the container's threads, by the states of ThreadStates.
type ThreadSlices struct {
	Running       Series `json:"running,omitempty"`
	WaitingForCPU Series `json:"waiting_for_cpu,omitempty"`
	InDisk        Series `json:"in_disk,omitempty"`
	InPipeWrite   Series `json:"in_pipe_write,omitempty"`
	OnFileLock    Series `json:"on_file_lock,omitempty"`
	Sleeping      Series `json:"sleeping,omitempty"`
}
