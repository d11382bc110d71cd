package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// report is Markdown, aligned so that it reads well on a terminal too.
func report(r *results) string {
	verdicts := [][]string{{"Figure", "Target", "Measured", "Verdict"}}
	place := func(t target) int { return slices.Index(workloadNames(), rowNamed(t.figures[0].workload).workload) }
	for _, t := range slices.SortedStableFunc(slices.Values(targets), func(a, b target) int { return place(a) - place(b) }) {
		if row := t.row(r); row != nil {
			verdicts = append(verdicts, row)
		}
	}
	var sections []string
	for _, t := range tables {
		sections = append(sections, section(t.heading, grid(r, t.metric)))
	}
	sections = append(sections,
		section("Where a whole command's time goes (s)", phaseRows(r)),
		section("A ping call without Ansible (ms)", callRows(r)),
		section("Relative to "+release.title, release.rows(r)),
		section("Relative to "+before.title, before.rows(r)),
		section("Targets", verdicts),
	)
	return joinSections(sections)
}

func joinSections(sections []string) string {
	return strings.Join(slices.DeleteFunc(sections, func(text string) bool { return text == "" }), "\n")
}

// grid has a line for each row and a column for each contender that has this metric.
func grid(r *results, m metric) [][]string {
	has := func(w row, c contender) bool {
		at := cell{w.name, c}
		return r.get(at, m) != nil || m == w.metric && w.sizes[c] > 0 && r.hasFailed(at)
	}
	lines := [][]string{{"Workload"}}
	var columns []contender
	for _, c := range shownContenders() {
		if slices.ContainsFunc(rows(), func(w row) bool { return has(w, c) }) {
			columns, lines[0] = append(columns, c), append(lines[0], c.title())
		}
	}
	for _, w := range rows() {
		if !slices.ContainsFunc(columns, func(c contender) bool { return has(w, c) }) {
			continue
		}
		line := []string{w.title}
		for _, c := range columns {
			text := spread(r.get(cell{w.name, c}, m))
			if text == "" && has(w, c) {
				text = "failed"
			}
			line = append(line, text)
		}
		lines = append(lines, line)
	}
	return lines
}

func callRows(r *results) [][]string {
	lines := [][]string{{"Route", "Earlier calls", "Time"}}
	add := func(c cell, route string, daemon cell) {
		age := ""
		if calls := r.get(daemon, earlierCalls); calls != nil {
			age = fmt.Sprint(calls[0])
		}
		if samples := r.get(c, taskMillis); samples != nil {
			lines = append(lines, []string{route, age, spread(samples)})
		}
	}
	add(youngDaemon, "Straight to the socket", youngDaemon)
	add(agedDaemon, "Straight to the socket", agedDaemon)
	add(youngViaClient, "Through turbo-client", youngDaemon)
	add(agedViaClient, "Through turbo-client", agedDaemon)
	add(clientAlone, "Only starting and ending turbo-client", clientAlone)
	return lines
}

// spread gives the median, with the lowest and highest sample if there is more than one.
func spread(samples []float64) string {
	switch len(samples) {
	case 0:
		return ""
	case 1:
		return number(samples[0])
	}
	return fmt.Sprintf("%s (%s–%s)", number(median(samples)), number(slices.Min(samples)), number(slices.Max(samples)))
}

// number keeps three digits, and all of those before the point.
func number(value float64) string {
	switch {
	case value >= 99.95:
		return fmt.Sprintf("%.0f", value)
	case value >= 9.995:
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.2f", value)
}

// section is a heading and a table, or nothing if the table has only its header.
func section(heading string, rows [][]string) string {
	if len(rows) < 2 {
		return ""
	}
	return "### " + heading + "\n\n" + markdownTable(rows)
}

func markdownTable(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, text := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(text))
		}
	}
	var rule []string
	for _, width := range widths {
		rule = append(rule, strings.Repeat("-", width))
	}
	var out strings.Builder
	for _, row := range slices.Insert(slices.Clone(rows), 1, rule) {
		for i, text := range row {
			fmt.Fprintf(&out, "| %-*s ", widths[i], text)
		}
		out.WriteString("|\n")
	}
	return out.String()
}
