package render_test

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"podtriage/checks/report"
	"podtriage/cmd/internal/diff"
	"podtriage/cmd/internal/fleet"
	"podtriage/cmd/internal/render"
)

// planter fills a value with the same text in every string, so that a new field is covered unasked.
type planter struct {
	text   string
	status report.Status // for every status, since a real one takes other paths than the text does
}

func (p planter) plant(v reflect.Value, within []reflect.Type) {
	if !v.CanSet() || slices.Contains(within, v.Type()) {
		return
	}
	within = append(within, v.Type())
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[report.Status]():
		v.SetString(string(p.status))
	case kind == reflect.String:
		v.SetString(p.text)
	case v.CanInt():
		v.SetInt(1)
	case v.CanFloat():
		v.SetFloat(1)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		p.plant(v.Elem(), within)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		p.plant(v.Index(0), within)
	case kind == reflect.Map:
		key := reflect.New(v.Type().Key()).Elem()
		value := reflect.New(v.Type().Elem()).Elem()
		p.plant(key, within)
		p.plant(value, within)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			p.plant(v.Field(i), within)
		}
	}
}

func planted[T any](p planter) (value T) {
	p.plant(reflect.ValueOf(&value).Elem(), nil)
	return value
}

// plantedOutputs writes a report, a lint, two fleets and a comparison, with the text in every string.
func plantedOutputs(t *testing.T, format render.Format, text string) []string {
	t.Helper()
	var outputs []string
	var out strings.Builder
	keep := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
		outputs = append(outputs, out.String())
		out.Reset()
	}
	for i, status := range []report.Status{report.Critical, report.Critical, report.Status(text)} {
		style := render.Style{Verbose: i > 0}
		p := planter{text, status}
		lint := planted[report.Report](p)
		keep(render.Write(&out, format, lint, style))
		pod := lint
		pod.Measurements.Manifests = nil
		pod.Measurements.Connect.Targets[0].Clean = 0 // so that it is drawn
		keep(render.Write(&out, format, pod, style))

		members := planted[fleet.Document](p)
		keep(render.Fleet(&out, format, members, style))
		members.Members[0].Report = nil
		keep(render.Fleet(&out, format, members, style))

		comparison := planted[diff.Diff](p)
		keep(render.Outline(&out, format, comparison.Outline(&pod, &pod), style))
	}
	return outputs
}

// outsideCode drops fenced blocks and code spans, by the rules of CommonMark.
func outsideCode(t *testing.T, markdown string) string {
	t.Helper()
	backticks := regexp.MustCompile("`+")
	opens := regexp.MustCompile("^```+$")
	var prose strings.Builder
	fence := ""
	for line := range strings.SplitSeq(markdown, "\n") {
		bare := strings.TrimSpace(line)
		switch {
		case fence != "" && opens.MatchString(bare) && len(bare) >= len(fence):
			fence = ""
		case fence != "":
		case opens.MatchString(bare):
			fence = bare
		default:
			span := ""
			runs := append(backticks.FindAllString(line, -1), "")
			for i, text := range backticks.Split(line, -1) {
				switch span {
				case "":
					prose.WriteString(text)
					span = runs[i]
				case runs[i]:
					prose.WriteString("code")
					span = ""
				}
			}
			if span != "" {
				t.Errorf("a code span stays open: %s", line)
			}
			prose.WriteString("\n")
		}
	}
	if fence != "" {
		t.Error("a fence stays open")
	}
	return prose.String()
}

func TestForeignTextStaysTextInMarkdown(t *testing.T) {
	const markup = "planted <b>x</b> [a](http://a.test) ![i](i.png) @team #12 www.a.test a@b.test :tada: *e* _e_ ~~s~~ $m$ &amp; | \\ ` ``x\x1b[2J" +
		"\n```\n# title\n- item\n1. item\n> quote\n===\n$ ```\n  ````\n  <i>\n[r]: http://a.test"
	ours := regexp.MustCompile(`(?m)^#{2,4} |^\*\*|\*\*( |$)|^\d+\\`)
	meaningful := regexp.MustCompile(`(?m)[<>\[\]@#*_~$&|\\\x1b]|://|www\.|:tada:|^(- |\d+\. |=| )`)
	for _, output := range plantedOutputs(t, render.FormatMarkdown, markup) {
		if !strings.Contains(output, "@team") {
			t.Errorf("the text is lost:\n%s", output)
		}
		for line := range strings.Lines(ours.ReplaceAllString(outsideCode(t, output), "x")) {
			if meaningful.MatchString(line) {
				t.Fatalf("markup outside code: %s", line)
			}
		}
	}
}
