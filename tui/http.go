package tui

import (
	"cmp"
	"strconv"

	"podtriage/internal/display"
	"podtriage/internal/human"
	"podtriage/probes/record"
	"podtriage/tui/internal/cells"
)

// httpPanel shows each request by its phases, and the body of a failure.
type httpPanel struct{ cardList }

// phase has a character of its own, so that phases can be told apart without colour.
type phase struct {
	name, char string
	style      cells.Style
	ms         float64
}

func phasesOf(a record.HTTPAttempt) []phase {
	return []phase{
		{"DNS", "░", cells.Magenta, a.DNSMS},
		{"connect", "━", cells.Green, a.ConnectMS},
		{"TLS", "▒", cells.Yellow, a.TLSMS},
		{"first byte", "■", cells.Cyan, a.FirstByteMS},
		{"rest", "─", cells.Plain, a.TotalMS - a.DNSMS - a.ConnectMS - a.TLSMS - a.FirstByteMS},
	}
}

func hasHTTP(m *model) bool {
	measured := m.snapshot().HTTP
	return measured != nil && len(measured.Endpoints) > 0
}

func (p *httpPanel) draw(m *model, width, height int) []line {
	inner := width - listMargins
	if !hasHTTP(m) {
		return p.show(emptyPanel(m, addAdvice(m, "a URL"), inner), width, height)
	}
	var key []line
	for _, part := range phasesOf(record.HTTPAttempt{}) {
		key = append(key, join(part.style.Repeat(part.char, 2), faint(" "+part.name)))
	}
	var cards []card
	var names []string
	for _, endpoint := range m.snapshot().HTTP.Endpoints {
		cards = append(cards, endpointCard(m, endpoint, inner), gap())
		names = append(names, endpoint.Name)
	}
	cards = append(cards, otherSubjects(m, names, inner)...)
	return p.show(append(filtered(m, cards), note(flow(key, inner)...)), width, height)
}

func endpointCard(m *model, endpoint record.HTTPEndpoint, width int) card {
	const attemptsShown = 5
	result := m.worstOn(display.HTTP, endpoint.Name)
	title := bold(endpoint.Name)
	if endpoint.URL != endpoint.Name {
		title = join(title, faint("  "+endpoint.URL))
	}
	lines := append([]line{title}, verdict(result, width)...)
	attempts := endpoint.Attempts[max(len(endpoint.Attempts)-attemptsShown, 0):]
	longest := 0.0
	for _, attempt := range attempts {
		longest = max(longest, attempt.TotalMS)
	}
	for _, attempt := range attempts {
		lines = append(lines, attemptLine(attempt, longest, width))
	}
	var body []line
	for _, text := range endpoint.Body {
		body = append(body, fold(cells.Plain, plain(text).String(), width-labelWidth-2)...)
	}
	if endpoint.BodyCut {
		body = append(body, faint("…"))
	}
	for i, text := range body {
		body[i] = join(faint("│ "), text)
	}
	return card{key: endpoint.Name, result: result, lines: append(lines, hang(faint(" Body"), labelWidth, body)...)}
}

func attemptLine(attempt record.HTTPAttempt, longest float64, width int) line {
	const timeWidth = 8
	answer := cmp.Or(attempt.Health, "open")
	switch {
	case attempt.Error != "":
		answer = "failed"
	case attempt.StatusCode != 0:
		answer = strconv.Itoa(attempt.StatusCode)
	}
	text := join(plain(" "+answer).Left(labelWidth), plain(human.Millis(attempt.TotalMS)).Left(timeWidth), space(1))
	if attempt.Error != "" {
		return join(text, faint(attempt.FailedIn+": "), plain(attempt.Error))
	}
	room := min(width-text.Width(), widestBar)
	elapsed := 0.0
	drawn := 0
	for _, part := range phasesOf(attempt) {
		elapsed += max(part.ms, 0)
		end := scaled(elapsed, longest, room)
		text, drawn = join(text, part.style.Repeat(part.char, end-drawn)), end
	}
	return text
}
