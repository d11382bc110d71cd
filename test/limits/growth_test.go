package limits

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"turbod/test/harness"
)

// A load prepares the calls of one round, which all start together.
type load func(b *box, size, round int) (payloads [][]byte)

var loads = []struct {
	name  string
	usual int // at the high end of real use
	load  load
}{
	{"argument-KiB", 512, func(b *box, size, _ int) [][]byte {
		return [][]byte{wrap(probeZip(b.t), "#"+strings.Repeat("x", size<<10))}
	}},
	{"output-KiB", 1024, func(b *box, size, _ int) [][]byte {
		return [][]byte{wrap(probeZip(b.t), fmt.Sprintf("sys.stderr.write('x' * (%d << 10))", size))}
	}},
	// Code is new in each round, so that it is read, stored and warmed up each time.
	{"code-files", 200, func(b *box, size, round int) [][]byte {
		return [][]byte{payload(b.t, files(size, fmt.Sprintf("EDITION = %d\n", round)))}
	}},
	{"code-KiB", 3072, func(b *box, size, _ int) [][]byte {
		source := fmt.Sprintf("EDITION = %020d # of it\n", rand.Uint64())
		return [][]byte{payload(b.t, files(64, strings.Repeat(source, size<<10/64/len(source))))}
	}},
	{"variables", 100, func(b *box, size, _ int) [][]byte {
		for i := range size {
			b.Setenv(fmt.Sprint("V", i), strings.Repeat("x", 100))
		}
		return [][]byte{payload(b.t)}
	}},
	{"clients", 10, func(b *box, size, _ int) (payloads [][]byte) {
		for range size {
			payloads = append(payloads, payload(b.t))
		}
		return payloads
	}},
}

// BenchmarkGrowth runs each load at its usual size and at ten times that. Run it without -race:
//
//	go test -run '^$' -bench Growth -benchtime 20x ./test/limits
func BenchmarkGrowth(b *testing.B) {
	for _, l := range loads {
		for _, size := range []int{l.usual, 10 * l.usual} {
			b.Run(fmt.Sprintf("%s=%d", l.name, size), func(b *testing.B) { measure(b, l.load, size) })
		}
	}
}

func measure(bench *testing.B, load load, size int) {
	b := newBox(bench)
	b.runsWarm(load(b, size, 0)[0])
	daemon := b.daemon()
	before, round := cpuTime(bench, daemon), 0
	for bench.Loop() {
		bench.StopTimer()
		round++
		payloads := load(b, size, round)
		bench.StartTimer()
		var clients []*harness.Process
		for _, payload := range payloads {
			clients = append(clients, b.start(payload, strict))
		}
		for _, client := range clients {
			require.Zero(bench, client.Wait().Exit)
		}
	}
	bench.ReportMetric(0, "ns/op")
	bench.ReportMetric(milliseconds(bench.Elapsed())/float64(round), "ms/round")
	bench.ReportMetric(milliseconds(cpuTime(bench, daemon)-before)/float64(round), "daemon-cpu-ms/round")
	bench.ReportMetric(peakMemory(bench, daemon), "daemon-peak-MiB")
	var largest float64
	for _, python := range b.Pythons() {
		if python.Alive() {
			largest = max(largest, peakMemory(bench, python.PID))
		}
	}
	bench.ReportMetric(largest, "python-peak-MiB")
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
