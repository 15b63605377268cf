package human

import "testing"

func TestFigures(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Count(999), "999"}, {Count(10008), "10,008"}, {Count(-123456), "-123,456"}, {Count(1000000), "1,000,000"},
		{Plural(1, "Service"), "1 Service"}, {Plural(1251, "Service"), "1,251 Services"},
		{Plural(8, "query"), "8 queries"}, {Plural(2, "process"), "2 processes"},
		{Bytes(512), "512 B"}, {Bytes(459776), "449 KiB"}, {Bytes(2 << 20), "2.0 MiB"}, {Bytes(1<<20 - 1), "1.0 MiB"},
		{Millis(0.052), "0.05 ms"}, {Millis(5.61), "5.6 ms"}, {Millis(458.2), "458 ms"}, {Millis(999.7), "1.00 s"}, {Millis(15200), "15 s"},
		{Percent(0.05), "5.0%"}, {Percent(0), "0%"}, {Percent(0.00003), "0.003%"}, {Percent(1), "100%"},
		{List([]string{"a"}), "a"}, {List([]string{"a", "b", "c"}), "a, b and c"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
