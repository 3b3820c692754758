//go:build linux || darwin

package main

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"
)

// terminalPatience is only ever used up by a test that fails.
const terminalPatience = 30 * time.Second

// terminal runs the program in a pseudo-terminal, and emulates the screen.
type terminal struct {
	t              *testing.T
	cmd            *exec.Cmd
	keyboard, line *os.File
	modes          *term.State
	drained        chan struct{}

	mu     sync.Mutex
	screen *vt.Emulator
	raw    bytes.Buffer
}

// onTerminal starts the command with a terminal for any stream that it has not been given.
func onTerminal(t *testing.T, cmd *exec.Cmd, width, height int) *terminal {
	t.Helper()
	keyboard, line, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	tt := &terminal{t: t, cmd: cmd, keyboard: keyboard, line: line, screen: vt.NewEmulator(width, height), drained: make(chan struct{})}
	tt.resize(width, height)
	if tt.modes, err = term.GetState(int(line.Fd())); err != nil {
		t.Fatal(err)
	}
	if cmd.Stdin == nil {
		cmd.Stdin = line
	}
	cmd.Stdout, cmd.Stderr = line, line
	cmd.Env = append(cmd.Env, "TERM=xterm-256color", "LANG=C.UTF-8") // and no CI, under which libraries keep quiet
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() { _, _ = io.Copy(keyboard, tt.screen) }() // the answers to the program's queries
	go func() {
		defer close(tt.drained)
		_, _ = io.Copy(tt, keyboard)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = line.Close()
		_ = keyboard.Close()
		if answers, ok := tt.screen.InputPipe().(io.Closer); ok {
			_ = answers.Close()
		}
	})
	return tt
}

func (tt *terminal) Write(p []byte) (int, error) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.raw.Write(p)
	return tt.screen.Write(p)
}

func (tt *terminal) resize(width, height int) {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	tt.screen.Resize(width, height)
	if err := pty.Setsize(tt.keyboard, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		tt.t.Fatal(err)
	}
}

func (tt *terminal) text() string {
	tt.mu.Lock()
	defer tt.mu.Unlock()
	return tt.screen.String()
}

// press types the keys, and waits until the screen has all the texts.
func (tt *terminal) press(keys string, texts ...string) {
	tt.t.Helper()
	if _, err := tt.keyboard.WriteString(keys); err != nil {
		tt.t.Fatal(err)
	}
	tt.await(texts...)
}

func (tt *terminal) await(texts ...string) {
	tt.t.Helper()
	deadline := time.Now().Add(terminalPatience)
	for _, text := range texts {
		for !strings.Contains(tt.text(), text) {
			if time.Now().After(deadline) {
				tt.t.Fatalf("the screen lacks %q:\n%s", text, tt.text())
			}
			time.Sleep(5 * time.Millisecond)
		}
	}
}

// end waits for the exit status, checks that the terminal is as it was found,
// and returns all that was written to it.
func (tt *terminal) end(status int) string {
	tt.t.Helper()
	defer time.AfterFunc(terminalPatience, func() { _ = tt.cmd.Process.Kill() }).Stop()
	_ = tt.cmd.Wait()
	if modes, err := term.GetState(int(tt.keyboard.Fd())); err != nil || *modes != *tt.modes {
		tt.t.Errorf("the terminal's modes were %+v, and are left as %+v (%v)", tt.modes, modes, err)
	}
	_ = tt.line.Close()
	<-tt.drained
	if got := tt.cmd.ProcessState.ExitCode(); got != status {
		tt.t.Errorf("exit status %d, want %d:\n%s", got, status, tt.text())
	}
	if tt.screen.IsAltScreen() || tt.screen.CursorHidden() {
		tt.t.Error("the alternate screen is still on, or the cursor hidden")
	}
	return tt.raw.String()
}
