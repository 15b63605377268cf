package connect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podtriage/checks/internal/advice"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// The causes that a connect's suspects can name.
const (
	causeSNAT          = "snat"
	causeConntrackFull = "conntrack-full"
	causeAcceptQueue   = "accept-queue"
	causeDeadEndpoint  = "dead-endpoint"
	causeHairpin       = "hairpin"
	causeNATPorts      = "nat-ports"
	causeReplyLoss     = "reply-loss"
	causePathLoss      = "path-loss"
	causePolicy        = "policy"
	causeNeighbour     = "neighbour"
	causeLocalPause    = "local-pause"
)

// Scores order the suspects of one finding, and mean nothing beyond that.
const (
	// Where a cause starts, by how well it fits any loss of this kind.
	unlikely, possible, likely = 20, 35, 50
	// How far a clue moves it: one that other causes give too, one that few do,
	// and a counter that counts this very fault.
	hint, sign, proof = 15, 35, 100

	// minListedScore leaves out causes with no evidence.
	minListedScore = 30
	// clearLead is the difference in score that separates the first suspect from the second.
	clearLead   = 30
	maxSuspects = 3
)

// candidate is a possible cause, with its score and the clues in its favour.
type candidate struct {
	cause   string
	score   int
	clues   []string
	confirm advice.Command
	fix     string
}

// weigh adds points to the score if the clue holds. Only clues in favour are shown to the user.
func (k *candidate) weigh(holds bool, points int, clue string) {
	if !holds {
		return
	}
	k.score += points
	if points > 0 {
		k.clues = append(k.clues, clue)
	}
}

// against lowers the score if something speaks against the cause.
func (k *candidate) against(holds bool, points int) { k.weigh(holds, -points, "") }

// weighSpread uses what a fleet shows: a fault at the server would hit every client alike.
func (k *candidate) weighSpread(spread report.Spread) {
	switch k.cause {
	case causeAcceptQueue, causeDeadEndpoint:
		k.against(spread != report.Anywhere, 2*sign)
	case causeSNAT, causeConntrackFull, causeNATPorts, causePathLoss, causeReplyLoss, causeNeighbour:
		k.weigh(spread == report.OnSomeNodes, hint, "Pods on other nodes are spared.")
	}
}

// ranking is the candidates worth listing, likeliest first.
type ranking []candidate

func (k *clues) ranking(candidates ...candidate) ranking {
	for i := range candidates {
		candidates[i].weighSpread(k.spread)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	listed := 1
	for listed < min(len(candidates), maxSuspects) && candidates[listed].score >= minListedScore {
		listed++
	}
	return candidates[:listed]
}

func (l ranking) suspects(s *record.Snapshot) []report.Suspect {
	var suspects []report.Suspect
	for _, k := range l {
		suspect := report.Suspect{Cause: k.cause, Why: strings.Join(k.clues, " "), Fix: k.fix}
		suspects = append(suspects, advice.ConfirmedBy(s, k.confirm, suspect))
	}
	return suspects
}

func (l ranking) names(cause string) bool {
	return slices.ContainsFunc(l, func(k candidate) bool { return k.cause == cause })
}

// tooCloseNote gives a line of evidence when the first two candidates have nearly the same score.
func (l ranking) tooCloseNote() []string {
	if len(l) < 2 || l[0].score-l[1].score >= clearLead {
		return nil
	}
	return []string{fmt.Sprintf("This evidence cannot tell %s from %s; their confirm commands can.", l[0].cause, l[1].cause)}
}

// rankLossSuspects explains connects that waited for a retransmit.
func rankLossSuspects(c *sampledTarget) ranking {
	k := gatherClues(c)
	switch {
	case c.isLocal():
		return k.ranking(k.acceptQueue(), k.policy(), k.replyLoss())
	case c.Loss.SYNs == 0 && c.Loss.SYNACKs > 0:
		// Every SYN arrived, which clears whatever drops SYNs.
		return k.ranking(k.replyLoss(), k.pathLoss())
	}
	return k.ranking(k.snat(), k.pathLoss(), k.acceptQueue(), k.natPorts(), k.deadEndpoint(),
		k.hairpin(), k.conntrackFull(), k.replyLoss(), k.policy())
}

// rankFailureSuspects explains connects that failed.
func rankFailureSuspects(c *sampledTarget) ranking {
	k := gatherClues(c)
	switch {
	case c.NoPorts == c.Failed():
		return nil // nothing was sent, and the cause is known
	case c.isLocal() && c.TimedOut == 0:
		return nil // nothing listens
	case c.isLocal():
		return k.ranking(k.acceptQueue(), k.policy())
	case c.TimedOut == 0:
		// Something answered, so nothing was dropped.
		return k.ranking(k.deadEndpoint(), k.policy())
	case c.Connected() == 0 && !c.timesOutBeforeRetransmit():
		return k.ranking(k.policy(), k.deadEndpoint(), k.hairpin(), k.natPorts(), k.acceptQueue())
	}
	return rankLossSuspects(c)
}

// rankStallSuspects explains connects that were slow with no retransmit.
func rankStallSuspects(c *sampledTarget) ranking {
	k := gatherClues(c)
	neighbour := k.neighbour()
	reply := k.replyLoss()
	path := k.pathLoss()
	neighbour.weigh(k.stallsEndTogether(), sign, "Several connects ended at the same instant, as SYNs that queue for one lookup do.")
	reply.score = possible
	reply.weigh(k.stallsOnTheSecond() && !k.stallsEndTogether(), sign,
		"The waits are whole seconds, as when the server sends its reply again before our own timer fires.")
	path.score = unlikely
	path.clues = []string{"A long or congested path delays packets without losing them."}
	path.weigh(2*c.Stalled > c.Attempts, sign, "Most connects are this slow.")
	return k.ranking(neighbour, reply, path)
}
