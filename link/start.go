package link

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"turbod/protocol"
	"turbod/protocol/system"
)

//go:embed start.sh
var startScript string

// errBrokenOff marks a start that another try may get through.
var errBrokenOff = errors.New("the session ended")

// A session is a carrier's running program, whose standard input and output are one socket.
type session struct {
	net.Conn
	reader *bufio.Reader
	isPipe bool // It leads to a container.
	// end kills the program if it still runs, and returns its exit status.
	end func() int
}

func (s *session) Read(p []byte) (int, error) { return s.reader.Read(p) }

// startAgent starts cmd, and has talk lead its script to the point where the agent takes over.
func startAgent(ctx context.Context, cmd *exec.Cmd, talk func(*session) error) (*session, error) {
	errorsIn, errorsOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = errorsIn.Close() }()
	s, err := startSession(cmd, errorsOut)
	_ = errorsOut.Close()
	if err != nil {
		return nil, err
	}
	var complaint lastLine
	complained := make(chan struct{})
	go func() {
		defer close(complained)
		_, _ = io.Copy(&complaint, errorsIn)
	}()
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()

	if err = talk(s); err == nil {
		return s, s.SetDeadline(time.Time{})
	}
	status := s.end()
	_ = errorsIn.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
	<-complained
	switch {
	case protocol.CodeOf(err) != protocol.CodeOther:
		return nil, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("the host was silent for %s", startTimeout)
	case status == 255 || status < 0 || status > 128:
		err = fmt.Errorf("%w: %s", errBrokenOff, cmp.Or(complaint.String(), "it was killed"))
	case complaint.String() != "":
		err = errors.New(complaint.String())
	case errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE):
		err = errors.New("the host did not run its command with a POSIX shell")
	}
	return nil, protocol.Coded(protocol.CodeAgentStart, fmt.Errorf("the agent did not start: %w", err))
}

func startSession(cmd *exec.Cmd, stderr *os.File) (*session, error) {
	pair, err := system.Socketpair()
	if err != nil {
		return nil, fmt.Errorf("socketpair: %w", err)
	}
	ours, theirs := os.NewFile(uintptr(pair[0]), "link"), os.NewFile(uintptr(pair[1]), "link")
	defer func() { _, _ = ours.Close(), theirs.Close() }()
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs, theirs, stderr
	if err := cmd.Start(); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return &session{Conn: conn, reader: bufio.NewReader(conn), end: func() int {
		_ = conn.Close()
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // ssh may be a wrapper
		_ = cmd.Wait()
		return cmd.ProcessState.ExitCode()
	}}, nil
}

var refusalCodes = map[string]string{
	"host": protocol.CodeUnsupportedSystem, "build": protocol.CodeNotInstalled, "install": protocol.CodeAgentInstall,
	protocol.CodeLowDisk: protocol.CodeAgentInstall, protocol.CodeLowMemory: protocol.CodeLowMemory,
	"container": protocol.CodeContainerUnfit,
}

// Refusal reads the words that follow start.sh's "refuse".
func Refusal(words string) error {
	kind, reason, _ := strings.Cut(words, " ")
	return protocol.Coded(cmp.Or(refusalCodes[kind], protocol.CodeAgentStart), errors.New(printable(reason)))
}

// scriptFor returns start.sh with its builds. The variables that vary by host must be set before it.
func scriptFor(builds map[string]*build) string {
	return fmt.Sprintf("build_amd64='%s' build_arm64='%s'\n%s", builds["amd64"], builds["arm64"], startScript)
}

// runScript talks to start.sh until the agent has taken over.
func (s *session) runScript(builds map[string]*build, agentDir string) error {
	mark := newMark()
	script := fmt.Sprintf("mark=%s check= named=%s %s", mark, quote(agentDir), scriptFor(builds))
	return s.talk(mark, script, builds)
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func newMark() string { return "turbod-link-" + rand.Text() }

// talk sends a script, and then whichever build it asks for.
func (s *session) talk(mark, script string, builds map[string]*build) error {
	if err := s.send([]byte(script)); err != nil {
		return err
	}
	for uploaded := false; ; uploaded = true {
		line, err := s.markedLine(mark + " ")
		if err != nil {
			return err
		}
		switch word, rest, _ := strings.Cut(line, " "); {
		case word == "hello":
			return nil
		case word == "refuse":
			return Refusal(rest)
		case word == "upload" && builds[rest] != nil && !uploaded:
			upload := builds[rest].packed
			if s.isPipe {
				upload = builds[rest].stored
			}
			packed, err := upload()
			if err != nil {
				return protocol.Coded(protocol.CodeNotInstalled, err)
			}
			if err := s.send(fmt.Appendf(nil, "%d\n", len(packed))); err != nil {
				return err
			}
			if err := s.send(packed); err != nil {
				return err
			}
		default:
			// Its own exit status tells a full disk from a lost connection.
			_, _ = io.CopyN(io.Discard, s, maxNoise)
			return errors.New("the upload failed")
		}
	}
}

// send fails if the host stops taking data, however slow the network is.
func (s *session) send(data []byte) error {
	for chunk := range slices.Chunk(data, 16<<10) {
		_ = s.SetWriteDeadline(time.Now().Add(startTimeout))
		if _, err := s.Write(chunk); err != nil {
			return err
		}
	}
	return nil
}

// markedLine skips what login scripts print.
func (s *session) markedLine(mark string) (string, error) {
	_ = s.SetReadDeadline(time.Now().Add(startTimeout))
	for noise := 0; noise < maxNoise; {
		line, err := s.reader.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", err
		}
		if rest, ours := strings.CutPrefix(string(line), mark); ours {
			return strings.TrimSuffix(rest, "\n"), nil
		}
		noise += len(line)
	}
	return "", protocol.Coded(protocol.CodeAgentStart, fmt.Errorf("the host printed over %d MiB before the agent started", maxNoise>>20))
}
