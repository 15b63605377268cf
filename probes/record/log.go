package record

// Log is what the app logged while it was watched. The plugin reads it on the user's machine.
type Log struct {
	Container string `json:"container"`
	// Error is why it could not be read. The rest is then empty.
	Error string `json:"error,omitempty"`
	// WindowS is the time that the counts cover: the watch, or a part of it if the log was very large.
	WindowS float64 `json:"window_s"`
	// Failures counts errors. The lines of one error, such as a message and its stack trace, count once.
	Failures int `json:"failures"`
	// Answers counts the lines of an access log, without the kubelet's probes, and ServerErrors those with a 5xx status.
	Answers      int `json:"answers"`
	ServerErrors int `json:"server_errors"`
	// Commonest is the failure that was logged most often. Its text is masked, escaped and bounded.
	Commonest ErrorLine `json:"commonest,omitzero"`
}
