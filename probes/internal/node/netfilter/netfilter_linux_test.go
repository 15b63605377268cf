package netfilter

import (
	"encoding/binary"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// The columns of Linux 4.19, with two CPUs.
const oldStats = `entries  searched found new invalid ignore delete delete_list insert insert_failed drop early_drop icmp_error  expect_new expect_create expect_delete search_restart
000001f4  00000000 00000003 00000000 0000002a 00000100 00000000 00000000 00000000 ffffffff 00000010 00000001 00000000  00000000 00000000 00000000 00000007
000001f4  00000000 00000001 00000000 0000000c 00000200 00000000 00000000 00000000 0000000b 0000000c 00000002 00000000  00000000 00000000 00000000 00000002
`

func TestCountersSumOverCPUsAndWrap(t *testing.T) {
	got, err := parseCounters(oldStats)
	if want := (Counters{InsertFailed: 10, Drop: 28, EarlyDrop: 3}); err != nil || got != want {
		t.Fatalf("got %+v, %v; want %+v", got, err, want)
	}
	if rise := got.Since(Counters{InsertFailed: 0xfffffffe}).InsertFailed; rise != 12 {
		t.Errorf("rose by %d across the wrap, want 12", rise)
	}
}

func TestUnreadableCountersAreNotZero(t *testing.T) {
	for _, text := range []string{"", "insert_failed drop early_drop\n", "entries drop\n1 2\n",
		"insert_failed drop early_drop\n1 2\n", "insert_failed drop early_drop\n1 2 x\n"} {
		if got, err := parseCounters(text); err == nil {
			t.Errorf("%q: got %+v, want an error", text, got)
		}
	}
}

func FuzzParseCounters(f *testing.F) {
	f.Add(oldStats)
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := parseCounters(text); err != nil && got != (Counters{}) {
			t.Errorf("counters %+v beside an error", got)
		}
	})
}

func attribute(kind uint16, parts ...[]byte) []byte {
	value := slices.Concat(parts...)
	b := binary.NativeEndian.AppendUint16(nil, uint16(unix.NLA_HDRLEN+len(value)))
	return slices.Concat(binary.NativeEndian.AppendUint16(b, kind), value, make([]byte, -len(value)&3))
}

func FuzzParseNftRule(f *testing.F) {
	masq := attribute(unix.NFTA_LIST_ELEM, attribute(unix.NFTA_EXPR_NAME, []byte("masq\x00")),
		attribute(unix.NFTA_EXPR_DATA, attribute(unix.NFTA_MASQ_FLAGS, []byte{0, 0, 0, 0x10})))
	f.Add(byte(unix.NFPROTO_IPV4), slices.Concat(attribute(unix.NFTA_RULE_EXPRESSIONS, masq),
		attribute(unix.NFTA_RULE_USERDATA, []byte("\x00\x02a\x00"))))
	f.Fuzz(func(t *testing.T, family byte, attrs []byte) {
		if rule, ok := parseNftRule(family, attrs); ok && rule.Backend == "" {
			t.Errorf("a rule with no backend: %+v", rule)
		}
	})
}

func FuzzParseLegacyTable(f *testing.F) {
	family := legacyFamilies[0]
	entry := make([]byte, family.entryBytes+extensionBytes+24)
	binary.NativeEndian.PutUint16(entry[family.targetOffsetAt:], uint16(family.entryBytes))
	binary.NativeEndian.PutUint16(entry[family.targetOffsetAt+2:], uint16(len(entry)))
	copy(entry[family.entryBytes+2:], "MASQUERADE")
	f.Add(entry)
	f.Fuzz(func(t *testing.T, table []byte) {
		rules := 0
		_ = family.parse(table, map[int]string{0: "POSTROUTING"}, func(Rule) { rules++ })
		if rules > len(table)/family.entryBytes {
			t.Errorf("%d rules in %d bytes", rules, len(table))
		}
	})
}
