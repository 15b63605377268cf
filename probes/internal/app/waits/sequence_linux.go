package waits

import (
	"slices"
	"time"

	"podtriage/internal/method"
)

// maxEvents bounds each list of a sequence.
const maxEvents = 256

// A sequence finds the answers that left just after a slow upstream call had ended, and so had waited for it. That ties
// requests to calls where the requests overlap on one connection and cannot be timed.
type sequence struct {
	callEnds []time.Time
	answers  []sentAnswer
}

type sentAnswer struct {
	listener *account
	at       time.Time
}

func (q *sequence) addCallEnd(at time.Time) {
	if len(q.callEnds) < maxEvents {
		q.callEnds = append(q.callEnds, at)
	}
}

func (q *sequence) addAnswer(listener *account, at time.Time) {
	if len(q.answers) < maxEvents {
		q.answers = append(q.answers, sentAnswer{listener, at})
	}
}

// inLockstep reports whether a connection has had the same number of segments for each of its requests, which therefore
// never overlapped. Under a load at a fixed rate, its answers may keep following calls that they did not wait for.
func (c *conversation) inLockstep() bool {
	answered := c.seen.requests
	if c.waiting() {
		answered--
	}
	return answered > 0 && c.seen.responses%answered == 0
}

// noteOutOfTurn reports whether both sides have now spoken out of turn once more. One side alone does so in an upload or a
// stream, and both only when requests overlap.
func (c *conversation) noteOutOfTurn(added traffic) bool {
	before := min(c.extraRequests, c.extraAnswers)
	switch {
	case !c.sampled || max(added.requestBytes, added.responseBytes) >= bulkBytes:
	case added.responses == 0 && (added.requests > 1 || added.requests == 1 && c.waiting()):
		c.extraRequests++
	case added.requests == 0 && added.responses > 0 && !c.waiting():
		c.extraAnswers++
	}
	return min(c.extraRequests, c.extraAnswers) > before
}

// countAnswersAfterCalls ends a listing.
func (rec *recorder) countAnswersAfterCalls() {
	const clockSlack = method.AnswerAfterCall / 5
	q := &rec.sequence
	for _, answer := range q.answers {
		justBefore := func(end time.Time) bool {
			gap := answer.at.Sub(end) + clockSlack
			return gap >= 0 && gap <= method.AnswerAfterCall
		}
		rec.Count(key{answer.listener, timedAnswers}, 1)
		if slices.ContainsFunc(q.callEnds, justBefore) {
			rec.Count(key{answer.listener, answersAfterCalls}, 1)
		}
	}
	q.answers = q.answers[:0]
	q.callEnds = slices.DeleteFunc(q.callEnds, func(end time.Time) bool { return rec.slice.to.Sub(end) > method.AnswerAfterCall })
}
