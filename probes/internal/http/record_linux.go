package http

import (
	"errors"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"podtriage/internal/safetext"
	"podtriage/probes/internal/http/httpcheck"
	"podtriage/probes/internal/run"
	"podtriage/probes/record"
)

// maxKeptAttempts keeps the saved report small.
const maxKeptAttempts = 200

func (p *replay) note(res httpcheck.Response, wait, paused time.Duration) {
	onlyLate := res.Total > p.timeout && res.StatusCode < 400 && (res.Err == nil || res.TimedOut)
	attempt := record.HTTPAttempt{
		StatusCode: res.StatusCode, Health: res.Health, Redirects: res.Redirects, Location: p.conceal(safetext.MaskURL(res.Location)),
		FailedIn: string(res.FailedIn), TimedOut: res.TimedOut, Refused: errors.Is(res.Err, unix.ECONNREFUSED),
		Inconclusive: res.TimedOut && wait < p.timeout || onlyLate && res.Total-paused <= p.timeout || isOurOwnError(res.Err),
		DNSMS:        run.Millis(res.DNS), ConnectMS: run.Millis(res.Connect), TLSMS: run.Millis(res.TLS),
		FirstByteMS: run.Millis(res.FirstByte), HeadersMS: run.Millis(res.Headers),
		TotalMS: run.Millis(res.Total), PausedMS: run.Millis(paused),
	}
	if res.Address.IsValid() {
		attempt.Address = res.Address.String()
	}
	if res.Err != nil {
		attempt.Error = p.conceal(errorText(res))
	}
	firstFailure := res.StatusCode >= 400 && !slices.ContainsFunc(p.Attempts, func(a record.HTTPAttempt) bool {
		return a.StatusCode >= 400
	})
	p.Attempts = append(p.Attempts, attempt)
	p.omitOldest()
	if p.Kind == "" && len(res.Chain) > 0 {
		p.noteCertificate(res.Chain)
	}
	if firstFailure {
		p.Body, p.BodyCut = bodyLines(string(res.Body), p.secrets)
		p.BodyCut = p.BodyCut || res.BodyCut
	}
}

// omitOldest keeps the attempts within maxKeptAttempts. It drops the oldest of the more common outcome, so that a rare
// failure stays.
func (p *replay) omitOldest() {
	if len(p.Attempts) <= maxKeptAttempts {
		return
	}
	passed := func(a record.HTTPAttempt) bool {
		return a.Error == "" && a.StatusCode < 400 && a.TotalMS <= p.TimeoutMS
	}
	failures := len(slices.DeleteFunc(slices.Clone(p.Attempts), passed))
	omitPassed := 2*failures < len(p.Attempts)
	oldest := slices.IndexFunc(p.Attempts, func(a record.HTTPAttempt) bool { return passed(a) == omitPassed })
	if omitPassed {
		p.OmittedPassed++
	} else if !p.Attempts[oldest].Inconclusive {
		p.OmittedFailed++
	}
	p.Attempts = slices.Delete(p.Attempts, oldest, oldest+1)
}

// errorText is the error without its addresses, whose port would differ from run to run.
func errorText(res httpcheck.Response) string {
	if res.TimedOut {
		return "timed out"
	}
	if errno, ok := errors.AsType[unix.Errno](res.Err); ok {
		return errno.Error()
	}
	return res.Err.Error()
}

// isOurOwnError reports whether a request failed on our own limits or permissions, which says nothing about the server.
func isOurOwnError(err error) bool {
	errno, _ := errors.AsType[unix.Errno](err)
	return slices.Contains([]unix.Errno{
		unix.EMFILE, unix.ENFILE, unix.ENOMEM, unix.ENOBUFS, unix.EADDRNOTAVAIL, unix.EPERM, unix.EACCES, unix.ENOSYS, unix.EAFNOSUPPORT,
	}, errno) || err != nil && strings.Contains(err.Error(), "response headers exceeded")
}
