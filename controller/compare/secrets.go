package compare

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	mask = "********"
	// leastInWords is the length from which a secret is looked for inside words too.
	leastInWords = 4
)

var (
	base64Run     = regexp.MustCompile(`[A-Za-z0-9+/]{4,}`)
	percentEscape = regexp.MustCompile(`(%[0-9A-Fa-f]{2})+`)
	jsonEscape    = regexp.MustCompile(`(\\u[0-9A-Fa-f]{4})+`)
)

// secrets are the passwords, the vaults' values and the no_log values of all runs, line by line.
type secrets struct {
	squeezed map[string]string // by their exact text
}

func newSecrets() *secrets { return &secrets{squeezed: map[string]string{}} }

func (s *secrets) add(texts []string) {
	for _, text := range texts {
		for line := range strings.Lines(text) {
			if line = strings.TrimSpace(line); squeeze(line) != "" || len(line) >= leastInWords {
				s.squeezed[line] = squeeze(line)
			}
		}
	}
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// squeeze leaves what quoting, wrapping and a change of case do not touch.
func squeeze(text string) string {
	return strings.ToLower(strings.Join(strings.FieldsFunc(text, isSeparator), ""))
}

// readings returns text, and what it says if parts of it are encoded.
func readings(text string) []string {
	all := []string{
		text,
		percentEscape.ReplaceAllStringFunc(text, func(escaped string) string {
			plain, _ := url.PathUnescape(escaped)
			return plain
		}),
		jsonEscape.ReplaceAllStringFunc(text, func(escaped string) (plain string) {
			_ = json.Unmarshal([]byte(`"`+escaped+`"`), &plain)
			return plain
		}),
	}
	var decoded []string
	for _, run := range base64Run.FindAllString(text, -1) {
		if plain, err := base64.RawStdEncoding.DecodeString(run); err == nil {
			decoded = append(decoded, string(plain))
		}
	}
	return slices.Compact(append(all, strings.Join(decoded, "")))
}

func (s *secrets) inText(text string) bool {
	if len(s.squeezed) == 0 {
		return false
	}
	for _, reading := range readings(text) {
		whole, words := squeeze(reading), strings.FieldsFunc(reading, isSeparator)
		for exact, squeezed := range s.squeezed {
			switch {
			case len(squeezed) >= leastInWords && strings.Contains(whole, squeezed),
				len(exact) > len(squeezed) && strings.Contains(reading, exact),
				len(exact) < leastInWords && slices.Contains(words, exact):
				return true
			}
		}
	}
	return false
}

// in reports whether any part of a value of JSON holds a secret.
func (s *secrets) in(value any) bool {
	switch value := value.(type) {
	case string:
		return s.inText(value)
	case json.Number:
		return s.inText(value.String())
	case []any:
		return slices.ContainsFunc(value, s.in)
	case map[string]any:
		for key, item := range value {
			if s.inText(key) || s.in(item) {
				return true
			}
		}
	}
	return false
}

// conceal masks the secrets in a name or a message, or all of it if one would still show.
func (s *secrets) conceal(text string) string {
	if !s.inText(text) {
		return text
	}
	present := slices.DeleteFunc(slices.Collect(maps.Keys(s.squeezed)), func(exact string) bool { return !strings.Contains(text, exact) })
	slices.SortFunc(present, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, exact := range present {
		text = strings.ReplaceAll(text, exact, mask)
	}
	if s.inText(text) {
		return mask
	}
	return text
}
