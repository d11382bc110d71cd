package launch

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A config is the [defaults] of the ansible.cfg that Ansible will read. Asking
// ansible-config would add most of a second to every run.
type config struct {
	dir      string
	defaults map[string]string
}

// readConfig leaves it to Ansible to complain about a bad file.
func readConfig() config {
	var candidates []string
	if path, set := os.LookupEnv("ANSIBLE_CONFIG"); set {
		path = expand(path)
		if info, err := os.Stat(cmp.Or(path, ".")); err == nil && info.IsDir() {
			path = filepath.Join(path, "ansible.cfg")
		}
		candidates = append(candidates, path)
	}
	if info, err := os.Stat("."); err == nil && info.Mode()&0o002 == 0 {
		candidates = append(candidates, "ansible.cfg")
	}
	for _, path := range append(candidates, expand("~/.ansible.cfg"), "/etc/ansible/ansible.cfg") {
		if text, err := os.ReadFile(path); err == nil {
			if !filepath.IsAbs(path) {
				cwd, _ := unix.Getwd() // as Python has it, without PWD's symlinks
				path = filepath.Join(cwd, path)
			}
			return config{dir: filepath.Dir(path), defaults: parseDefaults(string(text))}
		}
	}
	return config{}
}

var (
	inlineComment = regexp.MustCompile(`(^|\s);.*`)
	variable      = regexp.MustCompile(`\$(\w+|\{[^}]*\})`)
)

// parseDefaults follows Python's configparser.
func parseDefaults(text string) map[string]string {
	sections := map[string]map[string]string{"DEFAULT": {}, "defaults": {}}
	var section map[string]string
	key, keyIndent := "", 0
	for line := range strings.Lines(text) {
		content := strings.TrimSpace(inlineComment.ReplaceAllString(line, ""))
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		split := strings.IndexAny(content, "=:")
		switch {
		case content == "" || content[0] == '#':
		case key != "" && indent > keyIndent:
			section[key] += "\n" + content
		case content[0] == '[':
			name, _, _ := strings.Cut(content[1:], "]")
			if section, key = sections[name], ""; section == nil {
				section = map[string]string{}
			}
		case split > 0 && section != nil:
			key, keyIndent = strings.ToLower(strings.TrimSpace(content[:split])), indent
			section[key] = strings.TrimSpace(content[split+1:])
		}
	}
	for key, value := range sections["defaults"] {
		sections["DEFAULT"][key] = value
	}
	return sections["DEFAULT"]
}

// expand is Python's expandvars, and then expanduser for the user's own home.
func expand(path string) string {
	path = variable.ReplaceAllStringFunc(path, func(reference string) string {
		if value, set := os.LookupEnv(strings.Trim(reference, "${}")); set {
			return value
		}
		return reference
	})
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// paths returns the first of variables, or else of keys, that is set, in a form
// that means the same in the environment.
func (c config) paths(variables, keys []string) (string, bool) {
	for _, name := range variables {
		if value, set := os.LookupEnv(name); set {
			return cmp.Or(value, "."), true
		}
	}
	for _, key := range keys {
		value, set := c.defaults[key]
		if !set {
			continue
		}
		entries := strings.Split(value, ":")
		for i, entry := range entries {
			if full := expand(entry); !filepath.IsAbs(full) && !strings.HasPrefix(full, "~") && !strings.HasPrefix(full, "{{CWD}}") {
				entries[i] = c.dir + "/" + entry
			}
		}
		return strings.Join(entries, ":"), true
	}
	return "", false
}

func (c config) standard(subdir string) string {
	home, _ := c.paths([]string{"ANSIBLE_HOME"}, []string{"home"})
	return cmp.Or(home, "~/.ansible") + "/" + subdir + ":/usr/share/ansible/" + subdir
}

func (c config) connectionPaths() string {
	if paths, set := c.paths([]string{"ANSIBLE_CONNECTION_PLUGINS"}, []string{"connection_plugins"}); set {
		return paths
	}
	return c.standard("plugins/connection")
}

func (c config) collectionPaths(program string) string {
	variables, keys := []string{"ANSIBLE_COLLECTIONS_PATH"}, []string{"collections_path"}
	if coreMinor(program) < 19 { // which dropped the plural names
		variables, keys = append(variables, "ANSIBLE_COLLECTIONS_PATHS"), append(keys, "collections_paths")
	}
	if paths, set := c.paths(variables, keys); set {
		return paths
	}
	return c.standard("collections")
}

// coreMinor returns 19 for a program installed with ansible-core 2.19, or 0 if it cannot tell.
func coreMinor(program string) int {
	program, _ = filepath.EvalSymlinks(program)
	found, _ := filepath.Glob(filepath.Join(filepath.Dir(program), "../lib/python3*/*-packages/ansible_core-2.*"))
	if len(found) == 0 {
		return 0
	}
	minor, _ := strconv.Atoi(strings.Split(filepath.Base(found[0]), ".")[1])
	return minor
}
