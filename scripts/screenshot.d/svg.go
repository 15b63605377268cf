//go:build linux

package main

import (
	"fmt"
	"html"
	"image/color"
	"strings"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// The sizes are in pixels. A monospaced character of 15 is 9 wide.
const fontSize, cellWidth, cellHeight, baseline, padding, spacing = 15, 9, 19, 14, 10, 10

type theme struct {
	ground, text string
	colours      [8]string
}

var (
	darkTheme = theme{"#14171c", "#d8dee6",
		[8]string{"#14171c", "#f0524f", "#57c26b", "#e5b93c", "#5a9cf0", "#c47fe0", "#43c1d0", "#ffffff"}}
	lightTheme = theme{"#ffffff", "#1f2328",
		[8]string{"#000000", "#cc0000", "#3a8a06", "#c4a000", "#3465a4", "#75507b", "#06989a", "#ffffff"}}
)

// picture is a grid of screens.
type picture struct {
	theme
	width, height, across, screens int
	body                           strings.Builder
}

func newPicture(columns, rows, across int, light bool) *picture {
	p := &picture{theme: darkTheme, width: columns*cellWidth + 2*padding, height: rows*cellHeight + 2*padding, across: across}
	if light {
		p.theme = lightTheme
	}
	return p
}

func (p *picture) String() string {
	down := (p.screens + p.across - 1) / p.across
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" `+
		`font-family="DejaVu Sans Mono" font-size="%d">%s</svg>`,
		p.across*(p.width+spacing)-spacing, down*(p.height+spacing)-spacing, fontSize, p.body.String())
}

func (p *picture) add(screen *vt.Emulator) {
	fmt.Fprintf(&p.body, `<g transform="translate(%d %d)"><rect x="%d" y="%[3]d" width="%d" height="%d" rx="8" fill="%s" stroke="#8884"/>`,
		p.screens%p.across*(p.width+spacing)+padding, p.screens/p.across*(p.height+spacing)+padding, -padding, p.width, p.height, p.ground)
	for y := range screen.Height() {
		for x := range screen.Width() {
			if cell := screen.CellAt(x, y); cell != nil && cell.Width > 0 {
				p.addCell(cell, x*cellWidth, y*cellHeight)
			}
		}
	}
	p.body.WriteString("</g>\n")
	p.screens++
}

func (p *picture) addCell(cell *uv.Cell, x, y int) {
	ink, ground := p.colour(cell.Style.Fg, p.text), p.colour(cell.Style.Bg, p.ground)
	if cell.Style.Attrs&uv.AttrReverse != 0 {
		ink, ground = ground, ink
	}
	if ground != p.ground {
		fmt.Fprintf(&p.body, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s" shape-rendering="crispEdges"/>`,
			x, y, cell.Width*cellWidth, cellHeight, ground)
	}
	look := `fill="` + ink + `"`
	if cell.Style.Attrs&uv.AttrFaint != 0 {
		look += ` opacity=".6"`
	}
	if cell.Style.Attrs&uv.AttrBold != 0 {
		look += ` font-weight="bold"`
	}
	switch char, _ := utf8.DecodeRuneInString(cell.Content); {
	case char >= '⠀' && char <= '⣿':
		// Terminals draw braille themselves or borrow it from another font.
		for bit, dot := range [8][2]int{{0, 0}, {0, 1}, {0, 2}, {1, 0}, {1, 1}, {1, 2}, {0, 3}, {1, 3}} {
			if char>>bit&1 == 1 {
				fmt.Fprintf(&p.body, `<circle cx="%.1f" cy="%.1f" r="1.4" %s/>`,
					float64(x)+(float64(dot[0])+0.5)*cellWidth/2, float64(y)+(float64(dot[1])+0.5)*cellHeight/4, look)
			}
		}
	case char != ' ':
		fmt.Fprintf(&p.body, `<text x="%d" y="%d" %s>%s</text>`, x, y+baseline, look, html.EscapeString(cell.Content))
	}
}

func (p *picture) colour(c color.Color, otherwise string) string {
	if basic, ok := c.(ansi.BasicColor); ok {
		return p.colours[basic%8]
	}
	return otherwise
}
