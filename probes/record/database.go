package record

// Database is the sessions of an app that is a PostgreSQL server, as their process titles tell.
// A title names a statement's kind, and never holds its text.
type Database struct {
	// Sessions and Waiting, for a lock, are peaks.
	Sessions    int     `json:"sessions"`
	Waiting     int     `json:"waiting"`
	WaitingMean float64 `json:"waiting_mean"`
	// IdleInTransaction is the sessions that held a transaction open and ran nothing, when most were waiting.
	IdleInTransaction int `json:"idle_in_transaction,omitempty"`
	// Statements are the kinds of those that waited then, such as "ALTER TABLE".
	Statements []string `json:"statements,omitempty"`
}
