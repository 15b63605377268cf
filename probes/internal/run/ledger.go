package run

import (
	"net/netip"
	"sync"
)

// Ledger counts what a whole run may still send to capped addresses, however often a sensor starts.
// The zero value is ready.
type Ledger struct {
	mu    sync.Mutex
	taken map[netip.AddrPort]int
}

// Take grants as many of the wanted tries as the limit leaves, and always one.
func (l *Ledger) Take(to netip.AddrPort, wanted, limit int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.taken == nil {
		l.taken = map[netip.AddrPort]int{}
	}
	granted := max(min(wanted, limit-l.taken[to]), 1)
	l.taken[to] += granted
	return granted
}
