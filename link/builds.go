package link

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"

	"turbod/protocol/system"
)

var (
	architectures = []string{"amd64", "arm64"}
	programs      = [2]string{"turbod", "turbo-client"}
)

// A build is the two programs that a host of one architecture needs. For the controller's own
// they are the installed ones; the others are installed beside them, compressed.
type build struct {
	digest string
	sizes  [2]int64
	// ids are the linker's, by which a host tells that it has these very programs installed.
	ids [2]string
	// These return both as one gzip stream: the first for a network, the second for a pipe, which
	// carries them in less time than compressing them would take.
	packed, stored func() ([]byte, error)
}

// String is the form in which start.sh takes a build.
func (b *build) String() string {
	if b == nil {
		return ""
	}
	return fmt.Sprintf("%s %d %d %s %s", b.digest, b.sizes[0], b.sizes[1], b.ids[0], b.ids[1])
}

// MissingAgents returns the architectures for whose hosts this install has no programs.
func MissingAgents(turbod, client string) []string {
	builds := findBuilds(turbod, client)
	return slices.DeleteFunc(slices.Clone(architectures), func(arch string) bool { return builds[arch] != nil })
}

// findBuilds leaves out an architecture whose files it cannot read.
func findBuilds(turbod, client string) map[string]*build {
	builds := map[string]*build{}
	if !system.Portable { // it has no agent, and may not be for Linux
		builds[runtime.GOARCH], _ = readBuild([2]string{turbod, client}, false)
	}
	bin := filepath.Dir(turbod)
	for _, arch := range architectures {
		for _, dir := range []string{bin + "/agents", bin + "/../share/turbod/agents"} {
			if stem := dir + "/linux-" + arch + "/"; builds[arch] == nil {
				builds[arch], _ = readBuild([2]string{stem + programs[0] + ".gz", stem + programs[1] + ".gz"}, true)
			}
		}
	}
	return builds
}

// readBuild keeps the files open, so that an upgrade in mid-run cannot change what a digest names.
func readBuild(paths [2]string, compressed bool) (*build, error) {
	b, digest := new(build), sha256.New()
	var files [2]*io.SectionReader
	for i, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		if b.sizes[i], err = io.Copy(digest, file); err != nil {
			return nil, err
		}
		files[i] = io.NewSectionReader(file, 0, b.sizes[i])
		b.ids[i] = buildID(io.NewSectionReader(file, 0, b.sizes[i]), compressed)
		if compressed {
			var trailer [4]byte // gzip ends with the original's size
			if _, err := file.ReadAt(trailer[:], b.sizes[i]-4); err != nil {
				return nil, err
			}
			b.sizes[i] = int64(binary.LittleEndian.Uint32(trailer[:]))
		}
	}
	b.digest = fmt.Sprintf("%x", digest.Sum(nil)[:16])
	atLevel := func(level int) func() ([]byte, error) {
		return sync.OnceValues(func() ([]byte, error) {
			both := io.MultiReader(io.NewSectionReader(files[0], 0, files[0].Size()), io.NewSectionReader(files[1], 0, files[1].Size()))
			if compressed {
				return io.ReadAll(both)
			}
			var packed bytes.Buffer
			packed.Grow(int(b.sizes[0]+b.sizes[1]) + 1<<20)
			packer, _ := gzip.NewWriterLevel(&packed, level)
			if _, err := io.Copy(packer, both); err != nil {
				return nil, err
			}
			err := packer.Close()
			return packed.Bytes(), err
		})
	}
	b.packed = atLevel(2) // more gains a twentieth, in three times as long
	b.stored = atLevel(gzip.NoCompression)
	return b, nil
}

// buildID returns what "go tool buildid" would, which ends with a digest of the program. A program
// that was linked without one gets a word that no file holds.
func buildID(program io.Reader, compressed bool) string {
	if compressed {
		unpacked, err := gzip.NewReader(program)
		if err != nil {
			return rand.Text()
		}
		program = unpacked
	}
	start, _ := io.ReadAll(io.LimitReader(program, 32<<10))
	if note := regexp.MustCompile(`Go\x00\x00([\w/-]{83})`).FindSubmatch(start); note != nil {
		return string(note[1])
	}
	return rand.Text()
}
