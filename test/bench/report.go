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
	for _, t := range targets(r.agedCalls) {
		if row := t.row(r); row != nil {
			verdicts = append(verdicts, row)
		}
	}
	sections := []string{
		section("Time per task (ms)", grid(r, taskMillis)),
		section("Whole playbook from a cold start (s)", grid(r, wholeSeconds)),
		section("First task from a cold start (ms)", grid(r, firstMillis)),
		section("Peak PSS of all processes (MiB)", grid(r, peakMiB)),
		section("A ping call without Ansible (ms)", callRows(r)),
		section("Targets", verdicts),
	}
	return strings.Join(slices.DeleteFunc(sections, func(text string) bool { return text == "" }), "\n")
}

// grid has a row for each workload and a column for each contender that has this metric.
func grid(r *results, m metric) [][]string {
	has := func(w workload, c contender) bool {
		at := cell{w.name, c}
		return r.get(at, m) != nil || m == w.metric() && w.sizes[c] > 0 && r.hasFailed(at)
	}
	rows := [][]string{{"Workload"}}
	var columns []contender
	for _, c := range contenders {
		if slices.ContainsFunc(workloads, func(w workload) bool { return has(w, c) }) {
			columns, rows[0] = append(columns, c), append(rows[0], titles[c])
		}
	}
	for _, w := range workloads {
		if !slices.ContainsFunc(columns, func(c contender) bool { return has(w, c) }) {
			continue
		}
		row := []string{w.title}
		for _, c := range columns {
			text := spread(r.get(cell{w.name, c}, m))
			if text == "" && has(w, c) {
				text = "failed"
			}
			row = append(row, text)
		}
		rows = append(rows, row)
	}
	return rows
}

func callRows(r *results) [][]string {
	rows := [][]string{{"Route", "Earlier calls", "Time"}}
	add := func(c cell, route string, age any) {
		if samples := r.get(c, taskMillis); samples != nil {
			rows = append(rows, []string{route, fmt.Sprint(age), spread(samples)})
		}
	}
	add(youngDaemon, "Straight to the socket", r.agedCalls/10)
	add(agedDaemon, "Straight to the socket", r.agedCalls)
	add(youngViaClient, "Through turbo-client", r.agedCalls/10)
	add(agedViaClient, "Through turbo-client", r.agedCalls)
	add(clientAlone, "Only starting and ending turbo-client", "")
	return rows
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
	fmt.Fprintf(&out, "### %s\n\n", heading)
	for _, row := range slices.Insert(slices.Clone(rows), 1, rule) {
		for i, text := range row {
			fmt.Fprintf(&out, "| %-*s ", widths[i], text)
		}
		out.WriteString("|\n")
	}
	return out.String()
}
