package http

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"podtriage/checks/report"
	"podtriage/internal/human"
	"podtriage/probes/record"
)

const (
	day = 24 * time.Hour
	// expiryWarning leaves two weeks to renew by hand.
	expiryWarning = 14 * day
	// overdueShare of its life left means that automatic renewal has failed: issuers renew with a
	// third or more to go. It keeps a certificate that lives for a day from being an alarm.
	overdueShare = 0.2
	// clockSlack allows for a certificate that was issued during the run.
	clockSlack = 5 * time.Minute

	clientsRefuse = "A client that verifies certificates refuses it. podtriage does not, so its own requests may pass."
)

// judgeCertificates gives the verdict on the worst that the URL's servers showed.
func judgeCertificates(s *record.Snapshot, e record.HTTPEndpoint) (report.Result, bool) {
	var results []report.Result
	for _, certificate := range e.Certificates {
		results = append(results, judgeCertificate(e, certificate, s.StartedAt))
		for _, issuer := range certificate.Issuers {
			if result := judgeIssuer(e, issuer, s.StartedAt); result.Status.AtLeast(report.Warning) {
				results = append(results, result)
			}
		}
	}
	if len(results) == 0 {
		return report.Result{}, false
	}
	worst := slices.MinFunc(results, func(a, b report.Result) int { return a.Status.Compare(b.Status) })
	if len(e.Certificates) > 1 {
		worst.Evidence = append(worst.Evidence,
			fmt.Sprintf("Its servers showed %d different certificates, and this is the worst.", len(e.Certificates)))
	}
	return worst, true
}

func judgeCertificate(e record.HTTPEndpoint, c record.HTTPCertificate, now time.Time) report.Result {
	const renew = "Renew the certificate, and make the server load the new one."
	host := urlHostname(e.URL)
	left := c.NotAfter.Sub(now)
	overdue := left.Seconds() < overdueShare*c.NotAfter.Sub(c.NotBefore).Seconds()
	names := "no name (clients ignore the common name)"
	if len(c.Names) > 0 {
		names = human.List(c.Names)
	}
	whose := "The certificate of " + e.Name
	result := report.Result{
		Status: report.Critical, Figures: report.Figures{"days_left": left.Hours() / day.Hours()},
		Evidence: []string{fmt.Sprintf("It is for %s, and valid from %s to %s.", names, utc(c.NotBefore), utc(c.NotAfter))},
	}
	switch {
	case left < 0:
		result.Summary = whose + " expired " + roughly(-left) + " ago"
		result.Fix = renew
	case c.NotBefore.After(now.Add(clockSlack)):
		result.Summary = whose + " is not valid for another " + roughly(c.NotBefore.Sub(now))
		result.Fix = "Check this node's clock, and that of the issuer."
	case !c.CoversHost:
		result.Summary = whose + " is for another name than " + host
		result.Fix = "Call the server by a name that its certificate has, or reissue it with " + host + " among its alternative names."
		if _, err := netip.ParseAddr(host); err == nil {
			result.Status = report.Warning
			result.Confidence = report.Possible
			result.Fix = "If the app calls this server by a name, give that name in the URL. If not: " + result.Fix
		}
	case left < expiryWarning && overdue:
		result.Status = report.Warning
		result.Summary = whose + " expires in " + roughly(left)
		result.Fix = renew
	case c.Untrusted:
		result.Status, result.Notable = report.Info, true
		result.Summary = whose + " leads to no root in the app's image. Calls fail unless the app has its own trust store"
		result.Fix = "If its issuer is public, the server leaves out an intermediate: make it send the whole chain. " +
			"If it is private, give the app that CA."
	case left < expiryWarning:
		result.Status = report.Info
		result.Summary = whose + " expires in " + roughly(left) + ", but is short-lived and not yet overdue for renewal"
	default:
		result.Status = report.OK
		result.Summary = "Its certificate has the right name, a trusted root and " + roughly(left) + " left"
	}
	if result.Status == report.Critical {
		result.Evidence = append(result.Evidence, clientsRefuse)
	}
	return result
}

// judgeIssuer goes by the dates of one certificate above the server's own.
func judgeIssuer(e record.HTTPEndpoint, issuer record.HTTPIssuer, now time.Time) report.Result {
	left := issuer.NotAfter.Sub(now)
	overdue := left.Seconds() < overdueShare*issuer.NotAfter.Sub(issuer.NotBefore).Seconds()
	whose := fmt.Sprintf("The certificate of issuer %q, in the chain of %s,", issuer.Name, e.Name)
	result := report.Result{
		Status: report.Critical, Figures: report.Figures{"days_left": left.Hours() / day.Hours()},
		Evidence: []string{fmt.Sprintf("It is valid from %s to %s.", utc(issuer.NotBefore), utc(issuer.NotAfter))},
		Fix:      "Get the current chain from the issuer, and make the server send that. Renewing its own certificate is not enough.",
	}
	switch {
	case left < 0:
		result.Summary = whose + " expired " + roughly(-left) + " ago"
	case issuer.NotBefore.After(now.Add(clockSlack)):
		result.Summary = whose + " is not valid for another " + roughly(issuer.NotBefore.Sub(now))
		result.Fix = "Check this node's clock, and that of the issuer."
	case left < expiryWarning && overdue:
		result.Status = report.Warning
		result.Summary = whose + " expires in " + roughly(left)
	default:
		return report.Result{Status: report.OK}
	}
	if issuer.MayBeUnused {
		result.Status, result.Confidence = report.Warning, report.Possible
		result.Evidence = append(result.Evidence,
			"Clients need it, unless they trust a newer copy of it or a certificate below it.")
	} else if result.Status == report.Critical {
		result.Evidence = append(result.Evidence, clientsRefuse)
	}
	return result
}

func utc(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

func roughly(d time.Duration) string {
	switch {
	case d >= 2*day:
		return human.Plural(int(d/day), "day")
	case d >= 2*time.Hour:
		return human.Plural(int(d/time.Hour), "hour")
	}
	return human.Plural(int(d/time.Minute), "minute")
}
