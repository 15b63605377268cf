package timeline

import (
	"testing"

	"podtriage/probes/record"
)

func TestLongWatchStaysBoundedAndKeepsItsWorstSecond(t *testing.T) {
	const seconds, worst = 20_000, 600
	var log Log
	for second := range seconds {
		log.AddRow(record.TimelineRow{StartS: second, LengthS: 1, Retransmits: 1})
		if second%60 == 0 {
			s := record.Stretch{StartS: float64(second), LengthS: 3, Level: record.LevelQueue, Height: 2, Vitals: &record.Vitals{}}
			if second == worst {
				s.Height = 15
			}
			log.PutEpisode(s)
		}
	}
	got := log.Record()
	if len(got.Rows) > maxRows || len(got.Stretches) > maxEpisodes {
		t.Errorf("%d rows and %d stretches are kept", len(got.Rows), len(got.Stretches))
	}
	next := 0
	for _, row := range got.Rows {
		if row.StartS != next || row.Retransmits != int64(row.LengthS) {
			t.Fatalf("after second %d comes %+v", next, row)
		}
		next = row.EndS()
		if row.StartS <= worst && worst < next && row.LengthS != 1 {
			t.Errorf("the worst second was merged into %+v", row)
		}
	}
	kept := false
	for _, s := range got.Stretches {
		kept = kept || s.StartS == worst && s.Vitals != nil
	}
	if next != seconds || !kept {
		t.Errorf("the rows end at %d; the worst stretch has its detail: %v", next, kept)
	}
}
