package ansiballz

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
)

// take stores the per-task value that a wrapper line holds, if any, and
// returns what is left: the line's share of the wrapper's shape.
func (p *Payload) take(line []byte) ([]byte, error) {
	for _, f := range fields {
		value, ok := bytes.CutPrefix(line, []byte(f.prefix))
		if !ok || (f.quoted && (len(value) == 0 || !isQuote(value[0]))) {
			continue
		}
		rest, err := f.read(p, value)
		if err != nil {
			return nil, fmt.Errorf("unknown AnsiballZ wrapper: at %q: %w", f.prefix, err)
		}
		return append([]byte(f.prefix), rest...), nil
	}
	return line, nil
}

// fields are the lines that differ between tasks. read returns the fixed text
// after the value. A quoted field matches only if a string literal follows,
// because the wrappers also pass these names on as variables.
var fields = []struct {
	prefix string
	quoted bool
	read   func(p *Payload, value []byte) ([]byte, error)
}{
	// Up to core 2.18, values are substituted into the function's body.
	{"ZIPDATA = ", true, readZip},
	{"ANSIBALLZ_PARAMS = ", true, readParams},
	{"runpy.run_module(mod_name=", true, readFQN},
	{"requested_soft = min(existing_hard, ", false, readNoFile},
	{"zinfo.date_time = (", false, skipNumbers},
	{"temp_path = tempfile.mkdtemp(prefix=", true, skipStrings},
	{"zipped_mod = os.path.join(temp_path, ", true, skipStrings},
	// From 2.19 they are keywords of one call.
	{"ansible_module=", true, skipStrings},
	{"module_fqn=", true, readFQN},
	{"profile=", true, readProfile},
	{"date_time=datetime.datetime(", false, skipNumbers},
	{"rlimit_nofile=", false, readNoFile},
	{"params=", true, readParams},
	{"secrets=frozenset(", false, readSecrets},
	{"zip_data=", true, readZip},
}

func readZip(p *Payload, value []byte) (rest []byte, err error) {
	p.Zip, rest, err = cutString(value)
	return rest, err
}

func readParams(p *Payload, value []byte) ([]byte, error) {
	raw, rest, err := cutString(value)
	if err == nil {
		p.Params, err = unescape(raw)
	}
	return rest, err
}

func readFQN(p *Payload, value []byte) ([]byte, error) {
	raw, rest, err := cutString(value)
	if err != nil {
		return nil, err
	}
	p.FQN = string(raw)
	return skipStrings(p, rest) // older wrappers repeat the name on the line
}

func readProfile(p *Payload, value []byte) ([]byte, error) {
	raw, rest, err := cutString(value)
	p.Profile = string(raw)
	return rest, err
}

func readNoFile(p *Payload, value []byte) (rest []byte, err error) {
	rest = bytes.TrimLeft(value, "0123456789")
	if digits := value[:len(value)-len(rest)]; len(digits) > 0 {
		p.NoFile, err = strconv.ParseUint(string(digits), 10, 63)
	}
	return rest, err
}

// readSecrets keeps the literals as text: they may hold what only Python can decode.
func readSecrets(p *Payload, value []byte) ([]byte, error) {
	p.Secrets = []byte("[]")
	items, ok := bytes.CutPrefix(value, []byte("{"))
	if !ok {
		return value, nil
	}
	for rest := items; ; rest = bytes.TrimPrefix(rest, []byte(", ")) {
		var err error
		if _, rest, err = cutString(rest); err != nil {
			return nil, err
		}
		if after, ok := bytes.CutPrefix(rest, []byte("}")); ok {
			p.Secrets = fmt.Appendf(nil, "[%s]", items[:len(items)-len(rest)])
			return after, nil
		}
	}
}

func skipNumbers(_ *Payload, value []byte) ([]byte, error) {
	return bytes.TrimLeft(value, "0123456789, "), nil
}

// skipStrings drops every string literal from value.
func skipStrings(_ *Payload, value []byte) (fixed []byte, err error) {
	for len(value) > 0 {
		if !isQuote(value[0]) {
			fixed, value = append(fixed, value[0]), value[1:]
		} else if _, value, err = cutString(value); err != nil {
			return nil, err
		}
	}
	return fixed, nil
}

func isQuote(c byte) bool { return c == '\'' || c == '"' }

// cutString splits the Python string literal at the start of b, still
// escaped, from what follows it.
func cutString(b []byte) (raw, rest []byte, err error) {
	if len(b) == 0 || !isQuote(b[0]) {
		return nil, nil, errors.New("expected a string")
	}
	quote := b[:1]
	if bytes.HasPrefix(b, []byte(`"""`)) {
		quote = b[:3]
	}
	b = b[len(quote):]
	for from := 0; ; {
		n := bytes.Index(b[from:], quote)
		if n < 0 {
			return nil, nil, errors.New("a string does not end")
		}
		end := from + n
		if slashes := end - len(bytes.TrimRight(b[:end], `\`)); slashes%2 == 0 {
			return b[:end], b[end+len(quote):], nil
		}
		from = end + 1
	}
}

// unescape undoes repr() of ASCII-only JSON, which escapes only these two.
func unescape(raw []byte) ([]byte, error) {
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw, nil
	}
	out := make([]byte, 0, len(raw))
	for {
		plain, rest, found := bytes.Cut(raw, []byte(`\`))
		if out = append(out, plain...); !found {
			return out, nil
		}
		if len(rest) == 0 || (rest[0] != '\\' && rest[0] != '\'') {
			return nil, errors.New("a string has an unexpected escape")
		}
		out, raw = append(out, rest[0]), rest[1:]
	}
}
