package settings

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads a length of time as people type it. A bare number is seconds.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if text != "" && strings.Trim(text, "0123456789.") == "" {
		text += "s"
	}
	// "2 m" is two minutes, but "1 5s" is not fifteen seconds.
	if number, unit, ok := strings.Cut(text, " "); ok && !strings.ContainsAny(unit, "0123456789.") {
		text = number + strings.TrimSpace(unit)
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > math.MaxInt64/4 { // leaves room to add it to a time
		return 0, errors.New("use seconds (15, 1.5) or a number with ms, s, m or h (500ms, 2m, 1h30m)")
	}
	return d, nil
}

// ParseTimeout is ParseDuration for a limit that 0 lifts, as any "off" does.
func ParseTimeout(text string) (time.Duration, error) {
	if IsOff(text) {
		return 0, nil
	}
	return ParseDuration(text)
}

// leastBareSize is the least that anyone would mean as bytes. Below it, the unit was forgotten.
const leastBareSize = 1 << 20

// ParseSize reads a limit on memory, which 0 or any "off" lifts. Every unit is a power of 1024.
func ParseSize(text string) (uint64, error) {
	if IsOff(text) {
		return 0, nil
	}
	text = strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(text[:len(text)-len(unit)], 64)
	unit = strings.TrimSpace(unit)
	if unit == "" && number > 0 && number < leastBareSize {
		return 0, errors.New("use a unit after the number, such as M or G (256M, 1.5GiB)")
	}
	for power, letter := range []string{"", "k", "m", "g", "t"} {
		known := unit == letter || unit == letter+"b" || (power > 0 && (unit == letter+"i" || unit == letter+"ib"))
		// Less than a byte must not pass for 0, which lifts the limit.
		if size := math.Ceil(math.Ldexp(number, 10*power)); known && err == nil && size < math.MaxInt64 {
			return uint64(size), nil
		}
	}
	return 0, errors.New("use a number with K, M or G (256M, 1.5GiB), or 0 for no limit")
}

// optional is for a setting whose absence differs from every value.
func optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	}
}

// IsOff accepts every way to say no, wherever something can be switched off.
func IsOff(text string) bool {
	yes, err := ParseBool(text)
	return err == nil && !yes
}

// ParseBool reads yes or no, for a variable or a flag.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "yes", "true", "on", "1", "y":
		return true, nil
	case "no", "false", "off", "0", "n":
		return false, nil
	}
	return false, errors.New("use yes, true, on or 1, or no, false, off or 0")
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("use a whole number, 1 or more")
	}
	return n, nil
}

func parseMode(text string) (Mode, error) {
	switch mode := Mode(strings.ToLower(text)); mode {
	case Auto, Fork, Resident:
		return mode, nil
	}
	if IsOff(text) {
		return Off, nil
	}
	return "", errors.New("use auto, fork, resident or off")
}

// ParseOptionalPath returns an "off" as it is, for the caller to test with IsOff.
func ParseOptionalPath(text string) (string, error) {
	if IsOff(text) {
		return text, nil
	}
	return parsePath(text)
}

func parsePath(text string) (string, error) {
	if _, err := ParseBool(text); err == nil {
		return "", errors.New("use a path, with ./ before a name that reads as yes or no")
	}
	if strings.HasPrefix(text, "~") {
		return "", errors.New("use a full path: nothing expands ~ here")
	}
	return text, nil
}
