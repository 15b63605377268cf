package render

import (
	"slices"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// slowConnectEvent's time is when the connect was sent.
type slowConnectEvent struct {
	event
	Target      string                `json:"target"`
	Address     string                `json:"address,omitempty"`
	Attempt     int                   `json:"attempt"`
	DurationMS  float64               `json:"duration_ms"`
	Outcome     record.ConnectOutcome `json:"outcome"`
	Retransmits int                   `json:"retransmits"`
}

// omittedEvent stands for slow connects that left the snapshot before we saw them.
type omittedEvent struct {
	event
	Target string `json:"target"`
	Count  int    `json:"count"`
}

type streamedTarget struct {
	role record.ConnectRole
	name string
}

func (s *Stream) slowConnects(rep report.Report) (events []streamed) {
	if rep.Measurements.Connect == nil {
		return nil
	}
	for _, target := range rep.Measurements.Connect.Targets {
		key := streamedTarget{target.Role, target.Target}
		for _, slow := range target.Slow {
			missed, sent := slow.Seq-s.lastSlow[key]-1, eventTime(slow.At, 0)
			if missed < 0 {
				continue
			}
			if missed > 0 {
				events = append(events, omittedEvent{event{"omitted", sent}, target.Target, missed})
			}
			s.lastSlow[key] = slow.Seq
			events = append(events, slowConnectEvent{
				event{"slow_connect", sent}, target.Target, target.Address, slow.Attempt, slow.DurationMS, slow.Outcome, slow.Retransmits,
			})
		}
	}
	slices.SortStableFunc(events, func(a, b streamed) int { return a.at().Compare(b.at()) })
	return events
}
