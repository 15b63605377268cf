// Package network has what the checks of connects, DNS and the node share: bounds on packet loss,
// failed conntrack inserts, and the range of Service addresses.
package network

import (
	"math"
	"strconv"
)

// TolerableLoss is where lost SYNs reach the 99th percentile of an app's latency.
const TolerableLoss = 0.01

// Confidence is how sure a bound on loss is.
const Confidence = 0.95

// CleanSample is the fewest tries with no loss that rule out TolerableLoss.
func CleanSample() int { return int(math.Ceil(math.Log(1-Confidence) / math.Log(1-TolerableLoss))) }

// LossBounds is the confidence interval of a share: exact and one-sided
// when nothing was lost, and Wilson's otherwise.
func LossBounds(lost, attempts int) (low, high float64) {
	const doubt = 1 - Confidence
	const z = 1.96 // standard deviations, for Confidence
	k, n := float64(lost), float64(attempts)
	if lost == 0 {
		return 0, 1 - math.Pow(doubt, 1/n)
	}
	middle := (k + z*z/2) / (n + z*z)
	spread := z / (n + z*z) * math.Sqrt(k*(n-k)/n+z*z/4)
	return max(middle-spread, 0), min(middle+spread, 1)
}

// RoundedUpPercent gives a bound to one digit, without ever understating it.
func RoundedUpPercent(share float64) string {
	digits := int(-math.Floor(math.Log10(100 * share)))
	scale := math.Pow10(digits)
	return strconv.FormatFloat(math.Ceil(100*share*scale)/scale, 'f', -1, 64) + "%"
}
