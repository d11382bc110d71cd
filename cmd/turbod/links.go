package main

import (
	"fmt"
	"io"

	"turbod/link"
)

// links returns the open links of the runs in these flags' scope.
func (f *opsFlags) links() ([]link.Info, error) {
	scope, err := f.scope()
	links := []link.Info{}
	for _, dir := range scope.Dirs {
		links = append(links, link.List(dir, scope.UID)...)
	}
	return links, err
}

func listLinks(to io.Writer, flags opsFlags) error {
	links, err := flags.links()
	switch {
	case err != nil:
		return err
	case flags.asJSON:
		return printJSON(to, links)
	case len(links) == 0:
		_, err := fmt.Fprintln(to, "No link is open.")
		return err
	}
	return printLinks(to, links)
}

// appendLinks follows the list of daemons with the links, if there are any.
func appendLinks(to io.Writer, flags opsFlags) error {
	links, _ := flags.links()
	if len(links) == 0 {
		return nil
	}
	if _, err := fmt.Fprintln(to); err != nil {
		return err
	}
	return printLinks(to, links)
}

func printLinks(to io.Writer, links []link.Info) error {
	var t table
	t.add("LINK TO", "ADDRESS", "RUN", "UPTIME", "CLOSES IN", "RUNNING", "COMMANDS")
	for _, l := range links {
		closes := span(l.ClosesIn)
		if l.Active > 0 {
			closes = ""
		}
		t.add(l.Host, l.Address, l.Controller, span(l.Uptime), closes, l.Active, l.Commands)
	}
	return t.print(to)
}
