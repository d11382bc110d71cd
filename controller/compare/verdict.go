package compare

import (
	"slices"
	"strings"

	"turbod/controller/compare/diff"
)

// A Verdict is the outcome of a comparison, with no secret in it. Its JSON names are a public interface.
type Verdict struct {
	Same        bool         `json:"same"`
	Differences []Difference `json:"differences"`
	Varying     []Place      `json:"varying"` // among the stock runs too
	Results     int          `json:"results"`
	Hosts       int          `json:"hosts"`
	StockExit   int          `json:"stock_exit"` // not 0 if a failure ended the playbook early on some host
	StockRuns   int          `json:"stock_runs"`

	StockSeconds float64 `json:"stock_seconds"` // of the fastest stock run, since the first may fill a fact cache
	WarmSeconds  float64 `json:"warm_seconds"`
	Ratio        float64 `json:"ratio"`
	CallsWarm    int     `json:"calls_warm"`
	CallsNotWarm int     `json:"calls_not_warm"`
}

// A Place is one value of one task on one host. The exit status has only a Field.
type Place struct {
	Host  string `json:"host"`
	Task  string `json:"task"`
	Path  string `json:"path"`
	Field string `json:"field"`
}

// A Difference lacks Stock or Warm if that run has no such value, and both if they are Hidden.
type Difference struct {
	Place
	Stock  *any `json:"stock,omitempty"`
	Warm   *any `json:"warm,omitempty"`
	Hidden bool `json:"hidden"`
}

func newVerdict(found []diff.Difference, stocks []*playback, warm *playback, known *secrets) Verdict {
	first := stocks[0]
	v := Verdict{
		Differences: []Difference{}, Varying: []Place{}, Results: len(first.Results), StockExit: first.Exit, StockRuns: len(stocks),
		StockSeconds: first.took.Seconds(), WarmSeconds: warm.took.Seconds(),
		CallsWarm: warm.counts.CallsWarm, CallsNotWarm: warm.counts.CallsCold + warm.counts.CallsBypassed,
	}
	for _, stock := range stocks {
		v.StockSeconds = min(v.StockSeconds, stock.took.Seconds())
	}
	hosts := map[string]bool{}
	for _, result := range first.Results {
		hosts[result.Host] = true
	}
	for _, d := range found {
		differences, varying := disclose(d, known)
		v.Differences, v.Varying = append(v.Differences, differences...), append(v.Varying, varying...)
	}
	v.Same, v.Hosts, v.Ratio = len(v.Differences) == 0, len(hosts), v.StockSeconds/v.WarmSeconds
	return v
}

// disclose returns what may be shown of one result's changes.
func disclose(d diff.Difference, known *secrets) (differences []Difference, varying []Place) {
	place := Place{Host: known.conceal(d.Host), Task: known.conceal(d.Task), Path: known.conceal(d.Path)}
	for _, change := range d.Changes {
		inside, isValue := strings.CutPrefix(change.Field, ".result")
		switch {
		case !isValue:
			place.Field = strings.TrimPrefix(change.Field, ".")
		case d.Hidden: // its keys may be secrets too
			place.Field = "result"
		default:
			place.Field = "result" + known.conceal(inside)
		}
		if change.Varies {
			varying = append(varying, place)
			continue
		}
		// Both or neither: one may be a new secret, and the other the old one.
		hidden := isValue && d.Hidden || (isValue || change.Field == diff.OrderField) && (known.in(change.Stock) || known.in(change.Warm))
		difference := Difference{Place: place, Hidden: hidden}
		if !hidden {
			difference.Stock, difference.Warm = present(change.Stock), present(change.Warm)
		}
		differences = append(differences, difference)
	}
	return slices.Compact(differences), slices.Compact(varying)
}

func present(value any) *any {
	if _, absent := value.(diff.Absent); absent {
		return nil
	}
	return &value
}
