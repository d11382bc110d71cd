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

// ParseSize reads an amount of memory. A bare number is bytes, and every unit is a power of 1024.
func ParseSize(text string) (uint64, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	unit := strings.TrimLeft(text, "0123456789.")
	number, err := strconv.ParseFloat(text[:len(text)-len(unit)], 64)
	unit = strings.TrimSpace(unit)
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

// isOff also accepts what YAML makes of an unquoted off.
func isOff(text string) bool {
	return strings.EqualFold(text, "off") || strings.EqualFold(text, "false")
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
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
	if isOff(text) {
		return Off, nil
	}
	return "", errors.New("use auto, fork, resident or off")
}

func parsePath(text string) (string, error) {
	if strings.HasPrefix(text, "~") {
		return "", errors.New("use a full path: nothing expands ~ here")
	}
	return text, nil
}
