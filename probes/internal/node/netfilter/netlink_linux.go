// Package netfilter reads the connection tracker's counters and the source NAT
// rules of the caller's network namespace. It changes nothing.
package netfilter

import (
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/netlink"
)

const (
	// headerBytes is the size of struct nfgenmsg.
	headerBytes = 4
	// tries is how often a reading starts over because the rules changed under it.
	tries = 3
)

var (
	errMalformed = netlink.ErrMalformed
	errChanged   = errors.New("the rules kept changing while they were read")
)

// dump visits the replies to a netfilter request, for all address families.
func dump(ctx context.Context, subsystem, command uint16, visit func(family byte, attrs netlink.Attributes)) error {
	request := netlink.Request{
		Protocol: unix.NETLINK_NETFILTER, Type: subsystem<<8 | command,
		Body: make([]byte, headerBytes), ReplyBytes: headerBytes,
	}
	err := new(netlink.Reader).Dump(ctx, request, func(reply []byte) { visit(reply[0], reply[headerBytes:]) })
	if errors.Is(err, netlink.ErrChanged) {
		return errChanged
	}
	return err
}
