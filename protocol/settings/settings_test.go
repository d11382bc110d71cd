package settings

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDefaults(t *testing.T) {
	s, err := Parse([]string{"TURBO_TTL=", "TURBO_MODE=  ", "TURBO_STRICT=", "OTHER=1", "junk"})
	require.NoError(t, err)
	assert.Equal(t, Settings{Mode: Auto, MaxWorkers: 128, SessionMaxAge: 10 * time.Minute}, s)
}

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"15": 15 * time.Second, "15s": 15 * time.Second, "1.5": 1500 * time.Millisecond, ".5": 500 * time.Millisecond,
		"2m": 2 * time.Minute, "2M": 2 * time.Minute, " 2 m\r\n": 2 * time.Minute, "0": 0,
		"250MS": 250 * time.Millisecond, "1h30m": 90 * time.Minute,
	} {
		s, err := Parse([]string{"TURBO_TTL=" + text})
		require.NoError(t, err, text)
		assert.Equal(t, want, s.TTLOr(-1), text)
	}
}

func TestTTLFallsBackToTurboModes(t *testing.T) {
	s, err := Parse([]string{"ANSIBLE_TURBO_LOOKUP_TTL=7"})
	require.NoError(t, err)
	assert.Equal(t, 7*time.Second, s.TTLOr(0))
	s, err = Parse([]string{"ANSIBLE_TURBO_LOOKUP_TTL=junk", "TURBO_TTL=3"})
	require.NoError(t, err)
	assert.Equal(t, 3*time.Second, s.TTLOr(0))
}

func TestWords(t *testing.T) {
	for text, want := range map[string]bool{"yes": true, "True": true, " ON ": true, "1": true, "No": false, "0": false} {
		s, err := Parse([]string{"TURBO_STRICT=" + text})
		require.NoError(t, err)
		assert.Equal(t, want, s.Strict, text)
	}
	// YAML reads an unquoted off as a boolean, and Ansible passes that on as False.
	for text, want := range map[string]Mode{"Resident": Resident, "fork ": Fork, "False": Off} {
		s, err := Parse([]string{"TURBO_MODE=" + text})
		require.NoError(t, err)
		assert.Equal(t, want, s.Mode)
	}
}

func TestSizesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]uint64{
		"0": 0, "1048576": 1 << 20, "4096B": 4096, "256M": 256 << 20, "256 mb": 256 << 20, "256Mi": 256 << 20, "1.5GiB": 3 << 29, "64k": 64 << 10, "0.1b": 1,
	} {
		s, err := Parse([]string{"TURBO_MAX_MEMORY=" + text})
		require.NoError(t, err, text)
		assert.Equal(t, &want, s.MaxMemory, text)
	}
}

func TestASmallSizeNeedsAUnit(t *testing.T) {
	for _, text := range []string{"256", "1", "1.5", " 4096 ", "1048575"} {
		_, err := Parse([]string{"TURBO_MAX_MEMORY=" + text})
		assert.ErrorContains(t, err, "TURBO_MAX_MEMORY is not valid: use a unit", text)
	}
}

func TestEveryWayToSayNoSwitchesOff(t *testing.T) {
	for _, no := range []string{"off", "no", "0", "false", "n", " No\r\n", "False", "OFF"} {
		s, err := Parse([]string{"TURBO_MODE=" + no, "TURBO_CALL_TIMEOUT=" + no, "TURBO_MAX_MEMORY=" + no})
		require.NoError(t, err, no)
		assert.Equal(t, []any{Off, time.Duration(0), new(uint64(0))}, []any{s.Mode, s.CallTimeout, s.MaxMemory}, no)
		r, err := ParseRun([]string{"TURBO_CACHE_DIR=" + no, "TURBO_REPORT=" + no})
		require.NoError(t, err, no)
		assert.Equal(t, Run{CacheOff: true}, r, no)
	}
}

func TestYesIsNoPath(t *testing.T) {
	for _, entry := range []string{"TURBO_CACHE_DIR=yes", "TURBO_CACHE_DIR=True", "TURBO_REPORT=1", "TURBO_REPORT=on"} {
		_, err := ParseRun([]string{entry})
		assert.ErrorContains(t, err, "is not valid: use a path", entry)
	}
	r, err := ParseRun([]string{"TURBO_CACHE_DIR=./no", "TURBO_REPORT=./yes"})
	require.NoError(t, err)
	assert.Equal(t, Run{CacheDir: "./no", Report: "./yes"}, r)
}

func TestRunSettings(t *testing.T) {
	r, err := ParseRun([]string{"TURBO_SSH=Yes", "TURBO_SUMMARY=0", "TURBO_REPORT=out.json", "TURBO_CACHE_DIR=False"})
	require.NoError(t, err)
	assert.Equal(t, Run{SSH: true, Summary: new(false), Report: "out.json", CacheOff: true}, r)
	_, err = ParseRun([]string{"TURBO_SSH=sometimes"})
	assert.ErrorContains(t, err, "TURBO_SSH is not valid: use yes")
}

func TestErrorsNameTheVariableAndTheForms(t *testing.T) {
	for _, entry := range []string{
		"TURBO_TTL=soon", "TURBO_TTL=-1", "TURBO_TTL=1,5", "TURBO_TTL=1 5s", "TURBO_TTL=1e3", "TURBO_TTL=99999999999",
		"ANSIBLE_TURBO_LOOKUP_TTL=nan", "TURBO_CALL_TIMEOUT=2d", "TURBO_SESSION_MAX_AGE=.", "TURBO_MODE=fast",
		"TURBO_STRICT=maybe", "TURBO_MAX_WORKERS=0", "TURBO_MAX_WORKERS=1.5", "TURBO_RUNTIME_DIR=~/run",
		"TURBO_MAX_MEMORY=lots", "TURBO_MAX_MEMORY=-1", "TURBO_MAX_MEMORY=1,5G", "TURBO_MAX_MEMORY=G", "TURBO_MAX_MEMORY=1ib",
		"TURBO_MAX_MEMORY=99999999T", "TURBO_KEEP_TOKENS=aws", "TURBO_MAX_MEMORY=yes", "TURBO_TTL=off", "TURBO_SESSION_MAX_AGE=no",
		"TURBO_RUNTIME_DIR=off", "TURBO_RUNTIME_DIR=1", "TURBO_PYTHON=False", "TURBO_CALL_TIMEOUT=on",
	} {
		name, _, _ := strings.Cut(entry, "=")
		_, err := Parse([]string{entry})
		assert.ErrorContains(t, err, name+" is not valid: use ", entry)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("1.5", "auto", "yes", "4")
	f.Add(" 2 M", "OFF", "", "+7")
	f.Fuzz(func(t *testing.T, ttl, mode, strict, workers string) {
		s, err := Parse([]string{"TURBO_TTL=" + ttl, "TURBO_MODE=" + mode, "TURBO_STRICT=" + strict, "TURBO_MAX_WORKERS=" + workers})
		if err != nil {
			require.Regexp(t, `^TURBO_[A-Z_]+ is not valid: use `, err.Error())
			return
		}
		require.Contains(t, []Mode{Auto, Fork, Resident, Off}, s.Mode)
		require.Positive(t, s.MaxWorkers)
		require.GreaterOrEqual(t, s.TTLOr(0), time.Duration(0))
		// This is how a client hands its TTL to the daemon that it starts.
		again, err := ParseDuration(s.TTLOr(0).String())
		require.NoError(t, err)
		require.Equal(t, s.TTLOr(0), again)
	})
}
