// Package screen prints for people: tables that line up, lines that are redrawn
// in place, and text from a source that cannot take over the terminal.
package screen

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// Screen is a terminal, a pipe or a file. It is safe for concurrent use.
type Screen struct {
	w io.Writer
	// size is nil unless w is a terminal.
	size  func() (width, height int)
	color bool

	mu   sync.Mutex
	live []Line
	// drawn is how many live lines lie above the cursor.
	drawn int
}

// New returns the screen that w is.
func New(w io.Writer) *Screen {
	s := &Screen{w: w}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		s.color = os.Getenv("NO_COLOR") == ""
		s.size = func() (int, int) {
			if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
				return width, height
			}
			return 80, 24
		}
	}
	return s
}

// Terminal reports whether lines can be redrawn.
func (s *Screen) Terminal() bool { return s.size != nil }

// Color is an SGR code. The zero Color is the terminal's own.
type Color string

// The colors in use.
const (
	Bold   Color = "1"
	Dim    Color = "2"
	Red    Color = "31"
	Green  Color = "32"
	Yellow Color = "33"
)

// Paint colors text that is Safe, if the screen has colors.
func (s *Screen) Paint(color Color, text string) string {
	if !s.color || color == "" || text == "" {
		return text
	}
	return "\x1b[" + string(color) + "m" + text + "\x1b[0m"
}

// Sayf prints one line, made Safe.
func (s *Screen) Sayf(format string, args ...any) {
	fmt.Fprintln(s, Safe(fmt.Sprintf(format, args...)))
}

// Write prints whole lines as they are, above the live ones.
func (s *Screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.live) == 0 {
		return s.w.Write(p)
	}
	return len(p), s.redraw(p)
}

// Line is a line that is redrawn in place.
type Line struct {
	Text  string
	Color Color
}

// Live replaces the lines at the bottom of a terminal, and does nothing
// elsewhere. Those that do not fit are cut, from the right and from the top.
// Call it with none to clear them.
func (s *Screen) Live(lines ...Line) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Terminal() {
		s.live = lines
		_ = s.redraw(nil) // the command's outcome does not hang on its progress
	}
}

const lineUp, eraseLine = "\x1b[A", "\x1b[2K"

// redraw writes a frame at once, so that it does not flicker. No live line may
// wrap or scroll away, or the cursor could not get back to the first.
func (s *Screen) redraw(above []byte) error {
	var frame bytes.Buffer
	if s.drawn > 0 {
		// Line by line, because tmux saves a screen that is erased whole to its history.
		frame.WriteString("\r" + eraseLine + strings.Repeat(lineUp+eraseLine, s.drawn))
	}
	frame.Write(above)
	width, height := s.size()
	s.drawn = min(len(s.live), height-1)
	for _, line := range s.live[len(s.live)-s.drawn:] {
		fmt.Fprintln(&frame, s.Paint(line.Color, runewidth.Truncate(Safe(line.Text), width-1, "…")))
	}
	_, err := s.w.Write(frame.Bytes())
	return err
}
