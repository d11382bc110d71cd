package link

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// configFiles are what ssh's settings depend on, besides its arguments.
type configFiles struct {
	patterns []string // of files that are read if they exist
	stamp    string   // empty if that cannot show a change
	dynamic  bool     // the settings depend on more, so only ssh can tell
}

var (
	readingLine = regexp.MustCompile(`(?m)^debug1: Reading configuration data (.*?)\r?$`)
	includeLine = regexp.MustCompile(`(?im)^[ \t]*include[ \t=]+(.*)`)
	dynamicLine = regexp.MustCompile(`(?im)^[ \t]*(match\b.*\b(exec|localnetwork)|canonicalizehostname[ \t="]+(yes|true|always))\b`)
	configWord  = regexp.MustCompile(`"[^"]*"|\S+`)
)

// findConfigFiles must come before the settings are read, so that no change falls between the two.
func (m *master) findConfigFiles(ctx context.Context) configFiles {
	me, err := user.Current() // ssh does not go by $HOME
	if err != nil || !isPlainSSH(m.ssh.Argv[0]) {
		return configFiles{dynamic: true}
	}
	var log strings.Builder
	cmd := m.command(ctx, []string{"-G"}, "-v")
	cmd.Stderr = &log
	if cmd.Run() != nil || !strings.Contains(log.String(), "OpenSSH_") {
		return configFiles{dynamic: true}
	}
	c := configFiles{patterns: []string{escapeGlob(me.HomeDir) + "/.ssh/config", "/etc/ssh/ssh_config"}}
	c.dynamic = strings.Contains(strings.ToLower(strings.Join(m.ssh.Argv, " ")), "canonicalizehostname")
	// Where a relative Include starts depends on the file that led to it.
	bases := map[string]bool{me.HomeDir + "/.ssh": true, "/etc/ssh": true}
	for _, found := range readingLine.FindAllStringSubmatch(log.String(), -1) {
		path := found[1]
		if !filepath.IsAbs(path) {
			path = filepath.Join(m.ssh.Cwd, path)
		}
		if filepath.Base(path) == "ssh_config" {
			bases[filepath.Dir(path)] = true
		}
		c.add(path, bases, me.HomeDir)
	}
	stamp, newest := c.look()
	if time.Since(newest) > clockGrain {
		c.stamp = stamp
	}
	return c
}

func (c *configFiles) add(path string, bases map[string]bool, home string) {
	c.patterns = append(c.patterns, escapeGlob(path))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		c.dynamic = c.dynamic || path != os.DevNull
		return
	}
	text, err := os.ReadFile(path)
	c.dynamic = c.dynamic || err != nil || dynamicLine.Match(text)
	for _, line := range includeLine.FindAllStringSubmatch(string(text), -1) {
		for _, word := range configWord.FindAllString(line[1], -1) {
			word = strings.Trim(word, `"`)
			switch rest, atHome := strings.CutPrefix(word, "~/"); {
			case strings.ContainsAny(rest, `~%$['"\`): // ssh reads these in its own ways
				c.dynamic = true
			case atHome:
				c.patterns = append(c.patterns, escapeGlob(home)+"/"+rest, escapeGlob(os.Getenv("HOME"))+"/"+rest)
			case filepath.IsAbs(word):
				c.patterns = append(c.patterns, word)
			default:
				for base := range bases {
					c.patterns = append(c.patterns, escapeGlob(base)+"/"+word)
				}
			}
		}
	}
}

// isPlainSSH is false for a wrapper, which may choose its arguments anew each time.
func isPlainSSH(program string) bool {
	path, err := exec.LookPath(program)
	if err != nil || filepath.Base(path) != "ssh" {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var head [2]byte
	_, err = file.Read(head[:])
	return err == nil && string(head[:]) != "#!"
}

func escapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path)
}

// look describes the files as they are now, and says when one last changed.
func (c configFiles) look() (stamp string, newest time.Time) {
	stamp = "files"
	for _, pattern := range c.patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if stat := new(unix.Stat_t); unix.Stat(path, stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG {
				changed := time.Unix(stat.Ctim.Unix())
				if stamp += fmt.Sprintln(path, stat.Ino, changed.UnixNano()); changed.After(newest) {
					newest = changed
				}
			}
		}
	}
	return stamp, newest
}

// reconfigured reports whether a new ssh would have other settings than this master was found with.
func (m *master) reconfigured(ctx context.Context) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.outdated {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if stamp, _ := m.files.look(); stamp != m.files.stamp {
		m.files = m.findConfigFiles(ctx)
	} else if !m.files.dynamic {
		return false
	}
	settings, err := m.readSettings(ctx)
	m.outdated = err != nil || settings != m.settings
	return m.outdated
}
