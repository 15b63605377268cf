// Package human writes figures for people, the same way in every check and view.
package human

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Count writes 10008 as "10,008".
func Count[N ~int | ~int64 | ~uint64 | ~uint32](n N) string {
	digits := fmt.Sprint(n)
	first := len(digits) - len(strings.TrimPrefix(digits, "-"))
	for at := len(digits) - 3; at > first; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// Plural writes "1 Service" or "1,251 Services".
func Plural[N ~int | ~int64 | ~uint64 | ~uint32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, found := strings.CutSuffix(noun, "ry"); found {
		return Count(n) + " " + stem + "ries"
	}
	if strings.HasSuffix(noun, "s") {
		noun += "e"
	}
	return Count(n) + " " + noun + "s"
}

// Bytes writes "512 B", "449 KiB" or "2.0 MiB".
func Bytes[N ~int | ~int64 | ~uint64](n N) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	value, units := float64(n)/1024, []string{"KiB", "MiB", "GiB", "TiB"}
	for len(units) > 1 && value >= 1023.5 {
		value /= 1024
		units = units[1:]
	}
	return short(value) + " " + units[0]
}

// Millis writes a time given in milliseconds as "0.05 ms", "5.6 ms", "458 ms" or "1.02 s".
func Millis(ms float64) string {
	switch {
	case ms >= 9995:
		return fmt.Sprintf("%.0f s", ms/1000)
	case ms >= 999.5:
		return fmt.Sprintf("%.2f s", ms/1000)
	case ms > 0 && ms < 0.995:
		return fmt.Sprintf("%.2f ms", max(ms, 0.01))
	}
	return short(ms) + " ms"
}

// Percent writes a share of 0.05 as "5.0%". A share above zero never reads as zero.
func Percent(share float64) string {
	if percent := share * 100; percent > 0 && percent < 0.1 {
		return strconv.FormatFloat(percent, 'f', int(-math.Floor(math.Log10(percent))), 64) + "%"
	}
	return short(share*100) + "%"
}

// List writes "a", "a and b" or "a, b and c".
func List(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " and " + items[len(items)-1]
}

// short writes one decimal below 10, and none above.
func short(value float64) string {
	if value == 0 || math.Abs(value) >= 9.95 {
		return fmt.Sprintf("%.0f", value)
	}
	return fmt.Sprintf("%.1f", value)
}
