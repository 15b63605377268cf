package requests

import (
	"fmt"

	"podtriage/checks/internal/budget"
	"podtriage/checks/internal/shared/phrase"
	"podtriage/checks/internal/shared/vitals"
	"podtriage/checks/internal/shared/waits"
	"podtriage/checks/report"
	"podtriage/probes/record"
)

// Claims gives the workers that are blocked writing to a client while other requests queue. A
// download that holds no thread, or keeps nobody waiting, is the client's own business.
func Claims(s *record.Snapshot, d *budget.Demand) []budget.Claim {
	threads := s.Vitals.Threads
	if threads == nil {
		return nil
	}
	held := d.Each(func(i int) float64 {
		switch {
		case d.Queued.At(i) == 0 && d.Requests() < 2*d.Listener.Sending.At(i):
			return 0
		case threads.WaitsHidden:
			return min(d.Listener.Sending.At(i), d.Queued.At(i))
		}
		return min(d.Listener.Sending.At(i), max(threads.Mean.OnSocket, threads.WhileQueued.OnSocket))
	})
	return []budget.Claim{{Kind: report.ShareClient, Subject: d.Listener.Address, Evidence: budget.Awaited, Held: held}}
}

func judgeClients(s *record.Snapshot, b *budget.Budget) []report.Result {
	for _, address := range b.Subjects(report.ShareClient) {
		blame := b.Blame(address, report.ShareClient)
		if !blame.Finding {
			continue
		}
		sending := blame.Of.Mean(blame.Of.Listener.Sending)
		result := report.Result{
			Subject: address, Status: report.OK, Confidence: report.Likely, Figures: report.Figures{"sending": sending},
			Summary: blame.Headline("waiting for workers that slow clients of " + waits.ShortAddress(address) + " hold"),
			Evidence: []string{fmt.Sprintf("On average %s answers waited for their client to read on, "+
				"each with a thread blocked in the write.",
				phrase.Number(sending))},
			Fix: "Put a proxy that buffers answers in front, such as nginx, or serve large files from it or from a CDN. " +
				"Asynchronous workers, or more of them, help too.",
		}
		blame.Weigh(&result)
		return []report.Result{result}
	}
	return []report.Result{{
		Subject: "app", Status: report.OK,
		Summary: "No request was seen to wait behind a slow client in " + vitals.SampledFor(s),
	}}
}
