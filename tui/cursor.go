package tui

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// gutterWidth is the room that a list keeps for its pointer.
const gutterWidth = 1

// step returns where a moving action leads among n rows, and whether it is one.
func step(a action, at, page, n int) (int, bool) {
	page = max(page, 1)
	switch a {
	case actUp:
		at--
	case actDown:
		at++
	case actPageUp:
		at -= page
	case actPageDown:
		at += page
	case actHalfUp:
		at -= (page + 1) / 2
	case actHalfDown:
		at += (page + 1) / 2
	case actFirst:
		at = 0
	case actLast:
		at = n
	default:
		return at, false
	}
	return clamp(at, n), true
}

// clamp returns the nearest of n indexes, or 0.
func clamp(i, n int) int { return max(min(i, n-1), 0) }

// cursor is the selected row of a list, and how far the list is scrolled.
type cursor struct {
	at int
	// follow keeps it on the last row as rows are added.
	follow bool
	// top and page are the first row, and the number of rows, last drawn.
	top, page int
	// jumped asks for the next drawing to show what surrounds the row.
	jumped bool
}

// move reports whether the action is one that moves.
func (c *cursor) move(a action, n int) bool {
	at, moves := step(a, c.at, c.page, n)
	if at < c.at {
		c.follow = false
	}
	if a == actPageUp || a == actPageDown || a == actHalfUp || a == actHalfDown {
		c.top += at - c.at
	}
	c.at = at
	return moves
}

func (c *cursor) toggleFollow(n int) {
	c.follow = !c.follow
	c.settle(c.at, n)
}

func (c *cursor) jump(to int) { c.at, c.follow, c.jumped = to, false, true }

// seek jumps to the next row that matches, or for actPrevious to the one
// before, around the ends. It reports whether there is any.
func (c *cursor) seek(a action, n int, match func(row int) bool) bool {
	stride := 1
	if a == actPrevious {
		stride = n - 1
	}
	for i, row := 0, c.at; i < n; i++ {
		if row = (row + stride) % n; match(row) {
			c.jump(row)
			return true
		}
	}
	return false
}

// settle puts the cursor on a row of a list that has changed, at the same place
// on the screen. A row of -1 is one that has gone.
func (c *cursor) settle(row, n int) {
	switch {
	case c.follow:
		row = n
	case row < 0:
		row = c.at
	}
	row = clamp(row, n)
	c.at, c.top = row, c.top+row-c.at
}

func (c *cursor) position(n int) string {
	switch {
	case n == 0:
		return ""
	case c.follow:
		return "following, " + words.Number(n)
	}
	return fmt.Sprintf("%s/%s", words.Number(c.at+1), words.Number(n))
}

// list is rows of one or more lines each. Only those on the screen are asked for.
type list struct {
	rows    int
	row     func(int) []line
	pointer pointer
}

// pointer is how a list shows its selected row.
type pointer uint8

const (
	pointerHidden pointer = iota
	pointerResting
	pointerActive
)

// pointerIf is active in the pane that has the keys.
func pointerIf(focused bool, otherwise pointer) pointer {
	if focused {
		return pointerActive
	}
	return otherwise
}

// draw scrolls as far as it must to show the selected row, and draws what is then visible.
func (c *cursor) draw(t *theme, l list, s size) []line {
	if l.rows == 0 || s.height <= 0 {
		return nil
	}
	drawn := map[int][]line{}
	row := func(i int) []line {
		if drawn[i] == nil {
			drawn[i] = l.row(i)
		}
		return drawn[i]
	}
	c.scroll(l.rows, s.height, func(i int) int { return len(row(i)) })
	var lines []line
	for c.page = 0; c.top+c.page < l.rows && len(lines) < s.height; c.page++ {
		i := c.top + c.page
		for n, text := range row(i) {
			text = append(line{blank(gutterWidth)}, text...)
			if i == c.at && n == 0 && l.pointer != pointerHidden {
				text = l.pointer.mark(t, text, s.width)
			}
			lines = append(lines, text)
		}
	}
	return lines[:min(len(lines), s.height)]
}

func (p pointer) mark(t *theme, l line, width int) line {
	if l[0] = (span{"►", strong}); p == pointerActive {
		return inked(selected, t.fit(l, width).String())
	}
	return l
}

func (c *cursor) scroll(rows, height int, heightOf func(int) int) {
	// above returns the first row from which all up to last fit in the room.
	above := func(last, room int) int {
		first := last
		for room -= heightOf(last); first > 0 && heightOf(first-1) <= room; first-- {
			room -= heightOf(first - 1)
		}
		return first
	}
	c.at = clamp(c.at, rows)
	if hidden := c.at < c.top || c.at >= c.top+c.page-1; c.jumped && hidden {
		c.top = above(c.at, height/3+heightOf(c.at))
	}
	c.jumped = false
	c.top = min(max(c.top, above(c.at, height)), c.at)
	if rows-c.top < height {
		c.top = min(c.top, above(rows-1, height))
	}
}
