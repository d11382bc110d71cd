package main

import (
	"fmt"
	"html"
	"strings"
)

// The chart's geometry, in pixels. Panels flow down two columns.
const (
	margin, panelWidth    = 20, 430
	labelWidth, barLength = 170, 180
	headHeight, rowHeight = 26, 21
	panelGap              = 18
)

const (
	ink, faintInk = "#1f2328", "#59636e"
	otherColour   = "#9aa4af"
)

var colours = map[contender]string{
	turbodRun: "#0a62c9", runSSH: "#0a62c9", laterRun: "#0a62c9",
	interpreter: "#6cb0f5", firstRun: "#6cb0f5",
	floor: "#d5dbe1",
}

// chart draws a panel of bars for each row, each on its own linear scale from zero. It
// brings its own background, because an image cannot know the colour of the page around it.
func chart(r *results) string {
	var body strings.Builder
	bottoms := [2]int{margin + 30, margin + 30}
	for _, w := range rows() {
		column := 0
		if bottoms[1] < bottoms[0] {
			column = 1
		}
		bottoms[column] = drawPanel(&body, r, w, margin+column*panelWidth, bottoms[column])
	}
	width, height := 2*(margin+panelWidth), max(bottoms[0], bottoms[1])
	const title = "Median times. Shorter is better; each panel has its own scale."
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="Helvetica, Arial, sans-serif" font-size="13" role="img">`+"\n<title>%s</title>\n", width, height, title)
	fmt.Fprintf(&svg, `<rect x="0.5" y="0.5" width="%d" height="%d" rx="8" fill="#ffffff" stroke="#d1d9e0"/>`+"\n", width-1, height-1)
	drawText(&svg, margin, margin+12, faintInk, "", title)
	return svg.String() + body.String() + "</svg>\n"
}

// drawPanel returns where the next panel begins.
func drawPanel(svg *strings.Builder, r *results, w row, x, y int) int {
	medians, longest := map[contender]float64{}, 0.0
	for _, c := range shownContenders() {
		if samples := r.get(cell{w.name, c}, w.metric); samples != nil {
			medians[c] = median(samples)
			longest = max(longest, medians[c])
		}
	}
	if len(medians) == 0 {
		return y
	}
	heading, unit := w.title+", per task", " ms"
	if w.metric == wholeSeconds {
		heading, unit = w.title+", from a cold start", " s"
	}
	drawText(svg, x, y+14, ink, ` font-weight="bold"`, heading)
	y += headHeight
	for _, c := range shownContenders() {
		value, ok := medians[c]
		if !ok {
			continue
		}
		colour, ok := colours[c]
		if !ok {
			colour = otherColour
		}
		length := max(1, int(barLength*value/longest+0.5))
		drawText(svg, x, y+12, ink, "", c.title())
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="15" fill="%s"/>`+"\n", x+labelWidth, y, length, colour)
		drawText(svg, x+labelWidth+length+6, y+12, ink, "", number(value)+unit)
		y += rowHeight
	}
	return y + panelGap
}

func drawText(svg *strings.Builder, x, y int, colour, attributes, text string) {
	fmt.Fprintf(svg, `<text x="%d" y="%d" fill="%s"%s>%s</text>`+"\n", x, y, colour, attributes, html.EscapeString(text))
}
