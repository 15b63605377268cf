package budget

import (
	"cmp"
	"math"
	"slices"

	"podtriage/checks/report"
	"podtriage/probes/record"
)

// sharesOf turns each claim's fraction into a share of the requests' mean latency, and adds the rest as unseen.
func sharesOf(claims []Claim, parts []float64, requests record.Latencies) []report.TimeShare {
	var shares []report.TimeShare
	for i, claim := range claims {
		share := report.TimeShare{Kind: claim.Kind, Subject: claim.Subject, Name: claim.Name, Share: parts[i]}
		if requests.Count > 0 {
			share.RoundTrips = claim.Calls / requests.Count
		}
		shares = append(shares, share)
	}
	return normalizeShares(shares, requests.MeanMS())
}

// normalizeShares merges the shares of the same resource, moves tiny ones and any remainder into the unseen share, and sorts
// them, largest first.
func normalizeShares(shares []report.TimeShare, requestMS float64) []report.TimeShare {
	const minShare, precision = 0.005, 1e4
	var joined []report.TimeShare
	for _, share := range shares {
		same := func(other report.TimeShare) bool {
			return other.Kind == share.Kind && other.Subject == share.Subject && other.Container == share.Container
		}
		if at := slices.IndexFunc(joined, same); at >= 0 {
			joined[at].Share += share.Share
			joined[at].RoundTrips = max(joined[at].RoundTrips, share.RoundTrips)
		} else {
			joined = append(joined, share)
		}
	}
	joined = slices.DeleteFunc(joined, func(s report.TimeShare) bool { return s.Share < minShare || s.Kind == report.ShareUnseen })
	unseen := 1.0
	for i := range joined {
		joined[i].Share = math.Floor(joined[i].Share*precision) / precision
		unseen -= joined[i].Share
	}
	joined = append(joined, report.TimeShare{Kind: report.ShareUnseen, Share: math.Round(unseen*precision) / precision})
	slices.SortStableFunc(joined, func(a, b report.TimeShare) int { return cmp.Compare(b.Share, a.Share) })
	if last := len(joined) - 1; joined[last].Share < minShare { // only what rounding has left over
		joined[0].Share = math.Round((joined[0].Share+joined[last].Share)*precision) / precision
		joined = joined[:last]
	}
	for i := range joined {
		joined[i].MS = roundMS(joined[i].Share * requestMS)
		joined[i].RoundTrips = math.Round(joined[i].RoundTrips*10) / 10
	}
	return joined
}

func roundMS(ms float64) float64 { return math.Round(ms*100) / 100 }
