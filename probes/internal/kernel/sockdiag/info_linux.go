package sockdiag

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Info is the part of the kernel's tcp_info that tells which side sent last, and what was delivered.
type Info struct {
	// The time since data was last sent, data last came, and any acknowledgement last came.
	// They share one clock, which ticks every 1 to 10 ms.
	SinceSent, SinceReceived, SinceAck time.Duration
	// RTT includes the wait for delayed ACKs, and MinRTT does not.
	RTT, MinRTT, RTO time.Duration
	// Busy is the time, in all, that data was on its way and not acknowledged.
	Busy time.Duration

	// Sent and Received count segments with data. BareAcks counts those received with no data, and OwnBareAcks those
	// sent with none.
	Sent, Received        uint32
	BareAcks, OwnBareAcks uint32
	// BytesAcked and BytesReceived count a FIN as one byte, and BytesAcked our SYN too.
	BytesSent, BytesAcked, BytesReceived uint64
	MSS                                  uint32
	// Unacked counts the segments in flight. Unsent counts the bytes still waiting in the send buffer.
	Unacked, Unsent uint32
	// Resent is the data segments that were lost, and sent again. Duplicated were sent again, though they had arrived.
	Resent, Duplicated uint32
}

func parseInfo(attribute []byte) Info {
	// An older kernel sends a shorter struct, and its later fields stay zero.
	var raw unix.TCPInfo
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&raw)), unix.SizeofTCPInfo), attribute)
	info := Info{
		SinceSent:     time.Duration(raw.Last_data_sent) * time.Millisecond,
		SinceReceived: time.Duration(raw.Last_data_recv) * time.Millisecond,
		SinceAck:      time.Duration(raw.Last_ack_recv) * time.Millisecond,
		RTT:           time.Duration(raw.Rtt) * time.Microsecond,
		MinRTT:        time.Duration(min(raw.Min_rtt, raw.Rtt)) * time.Microsecond, // it starts at its maximum
		Busy:          time.Duration(raw.Busy_time) * time.Microsecond,
		MSS:           raw.Snd_mss,
		BytesSent:     raw.Bytes_sent,
		RTO:           time.Duration(raw.Rto) * time.Microsecond,
		Sent:          raw.Data_segs_out,
		Received:      raw.Data_segs_in,
		BareAcks:      raw.Segs_in - raw.Data_segs_in,
		OwnBareAcks:   raw.Segs_out - raw.Data_segs_out,
		BytesAcked:    raw.Bytes_acked,
		BytesReceived: raw.Bytes_received,
		Unacked:       raw.Unacked,
		Unsent:        raw.Notsent_bytes,
		Duplicated:    raw.Dsack_dups,
	}
	// Total_retrans also counts SYNs, which have no bytes, and duplicates that the peer reported by DSACK. Neither is
	// lost data.
	if raw.Bytes_retrans > 0 && raw.Total_retrans > raw.Dsack_dups {
		info.Resent = raw.Total_retrans - raw.Dsack_dups
	}
	return info
}
