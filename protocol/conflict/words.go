package conflict

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// words keeps a path whole, so /home/builder does not name the account builder.
func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-./@$+", r)
	})
}

// simpleCommands splits a script at its operators. It ignores quotes, so as to see into "sh -c".
func simpleCommands(script string) (commands [][]string) {
	script = strings.NewReplacer(">|", " > ", ">", " > ", `"`, "", "'", "", "\\\n", " ").Replace(script)
	for command := range strings.FieldsFuncSeq(script, func(r rune) bool { return strings.ContainsRune(";&|()`\n", r) }) {
		commands = append(commands, strings.Fields(command))
	}
	return commands
}

// after returns the arguments of the first of these programs in argv, which may start with sudo or the like.
func after(argv []string, programs ...string) []string {
	if i := slices.IndexFunc(argv, func(word string) bool { return slices.Contains(programs, path.Base(word)) }); i >= 0 {
		return argv[i+1:]
	}
	return nil
}

// directories returns where a command with these words may be, if it starts in dir.
func directories(words []string, dir string) (dirs []string) {
	if path.IsAbs(dir) {
		dirs = append(dirs, dir)
	}
	for i := 1; i < len(words) && len(dirs) < 8; i++ {
		if words[i-1] == "cd" && path.IsAbs(words[i]) {
			dirs = append(dirs, words[i])
		}
	}
	return dirs
}

func resolve(word string, dirs []string) (paths []string) {
	if path.IsAbs(word) {
		return []string{word}
	}
	for _, dir := range dirs {
		paths = append(paths, path.Join(dir, word))
	}
	return paths
}
