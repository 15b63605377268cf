package dnsstage

import (
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
)

func TestAReusedPortMakesNoPair(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handle := DropFromPairs(1, Zone())
		from := netip.MustParseAddrPort("127.0.0.1:40000")
		time.Sleep(handle(Query{From: from}).Delay)
		if handle(Query{From: from, AAAA: true}).Drop {
			t.Error("it dropped a query that was sent after the reply to the first")
		}
		handle(Query{From: from})
		if !handle(Query{From: from, AAAA: true}).Drop {
			t.Error("it answered both queries of a pair")
		}
	})
}
