package netfilter

import (
	"context"
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"podtriage/probes/internal/kernel/netlink"
)

// The backends that hold rules.
const (
	Nftables       = "nftables"
	IptablesNft    = "iptables-nft"
	IptablesLegacy = "iptables-legacy"
)

// Rule is one rule that rewrites source addresses.
type Rule struct {
	Backend              string
	Family, Table, Chain string
	Handle               uint64 // 0 in a legacy table
	Masquerade           bool   // else SNAT to a given address
	Random, FullyRandom  bool
	Comment              string
}

// EachNftRule visits the source NAT rules of nftables and iptables-nft. It needs NET_ADMIN. If the rules change
// meanwhile it starts over, so it calls begin before each try.
func EachNftRule(ctx context.Context, begin func(), visit func(Rule)) error {
	err := errChanged
	for try := 0; try < tries && errors.Is(err, errChanged); try++ {
		begin()
		err = dump(ctx, unix.NFNL_SUBSYS_NFTABLES, unix.NFT_MSG_GETRULE, func(family byte, attrs netlink.Attributes) {
			if rule, ok := parseNftRule(family, attrs); ok {
				visit(rule)
			}
		})
	}
	if errors.Is(err, unix.EINVAL) {
		return nil // nfnetlink's answer when the kernel has no nftables, and so no such rules
	}
	return err
}

func parseNftRule(family byte, attrs netlink.Attributes) (rule Rule, isSNAT bool) {
	for _, expression := range attrs.Get(unix.NFTA_RULE_EXPRESSIONS).All() {
		data := expression.Get(unix.NFTA_EXPR_DATA)
		switch expression.Get(unix.NFTA_EXPR_NAME).Text() {
		case "masq":
			isSNAT = true
			rule.Backend = Nftables
			rule.Masquerade = true
			rule.setFlags(uint32(data.Get(unix.NFTA_MASQ_FLAGS).BigEndian()))
		case "nat":
			if data.Get(unix.NFTA_NAT_TYPE).BigEndian() == unix.NFT_NAT_SNAT {
				isSNAT, rule.Backend = true, Nftables
				rule.setFlags(uint32(data.Get(unix.NFTA_NAT_FLAGS).BigEndian()))
			}
		case "target":
			name := data.Get(unix.NFTA_TARGET_NAME).Text()
			revision := data.Get(unix.NFTA_TARGET_REV).BigEndian()
			if rule.setTarget(family, name, byte(revision), data.Get(unix.NFTA_TARGET_INFO)) {
				isSNAT, rule.Backend = true, IptablesNft
			}
		case "match":
			if data.Get(unix.NFTA_MATCH_NAME).Text() == "comment" {
				rule.Comment = data.Get(unix.NFTA_MATCH_INFO).Text()
			}
		}
	}
	if !isSNAT {
		return Rule{}, false
	}
	rule.Family = familyName(family)
	rule.Table = attrs.Get(unix.NFTA_RULE_TABLE).Text()
	rule.Chain = attrs.Get(unix.NFTA_RULE_CHAIN).Text()
	rule.Handle = attrs.Get(unix.NFTA_RULE_HANDLE).BigEndian()
	if rule.Comment == "" {
		rule.Comment = userComment(attrs.Get(unix.NFTA_RULE_USERDATA))
	}
	return rule, true
}

func (r *Rule) setFlags(flags uint32) {
	r.Random = flags&unix.NF_NAT_RANGE_PROTO_RANDOM != 0
	r.FullyRandom = flags&unix.NF_NAT_RANGE_PROTO_RANDOM_FULLY != 0
}

// setTarget reads an iptables target, and reports whether it is source NAT. The flags are the first field of struct
// nf_nat_range. In IPv4's revision 0, a count comes before them.
func (r *Rule) setTarget(family byte, name string, revision byte, info []byte) bool {
	if name != "MASQUERADE" && name != "SNAT" {
		return false
	}
	r.Masquerade = name == "MASQUERADE"
	at := 0
	if family == unix.NFPROTO_IPV4 && revision == 0 {
		at = 4
	}
	if len(info) >= at+4 {
		r.setFlags(binary.NativeEndian.Uint32(info[at:]))
	}
	return true
}

// userComment finds the comment among libnftnl's type-length-value items.
func userComment(data []byte) string {
	const commentType = 0
	for len(data) >= 2 && len(data) >= 2+int(data[1]) {
		end := 2 + int(data[1])
		if data[0] == commentType {
			return unix.ByteSliceToString(data[2:end])
		}
		data = data[end:]
	}
	return ""
}

func familyName(family byte) string {
	switch family {
	case unix.NFPROTO_IPV4:
		return "ip"
	case unix.NFPROTO_IPV6:
		return "ip6"
	}
	return "inet"
}
