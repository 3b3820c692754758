package tui

import "fmt"

// hexView is a dump that keeps the selected field's bytes in sight.
type hexView struct {
	// scrolled is how many rows the user has moved it away from them.
	scrolled int
	page     int
}

// hexColumns is how many bytes a row has in a pane so wide.
func hexColumns(paneWidth int) int {
	const wide, roomForWide = 16, 130
	if paneWidth >= roomForWide {
		return wide
	}
	return wide / 2
}

// hexWidth allows for the offset, then three columns and one for each byte.
func hexWidth(perRow int) int { return len("0000 ") + 3*perRow + 1 + perRow }

func (h *hexView) scroll(a action) {
	if a == actScrollBack {
		h.scrolled -= h.page
	} else {
		h.scrolled += h.page
	}
}

// view marks data[start:end].
func (h *hexView) view(data []byte, start, end, perRow, height int) []line {
	rows := (len(data) + perRow - 1) / perRow
	home := 0
	if (end-1)/perRow >= height {
		home = start/perRow - min(1, height-1)
	}
	home = clamp(home, rows-height+1)
	top := clamp(home+h.scrolled, rows-height+1)
	h.scrolled, h.page = top-home, height

	var lines []line
	for row := top; row < min(top+height, rows); row++ {
		lines = append(lines, hexRow(data, row*perRow, perRow, func(i int) bool { return i >= start && i < end }))
	}
	return lines
}

func hexRow(data []byte, offset, perRow int, marked func(int) bool) line {
	inkOf := func(isMarked bool) ink {
		if isMarked {
			return selected
		}
		return plain
	}
	digits, letters := inked(quiet, fmt.Sprintf("%04x ", offset)), line{blank(1)}
	for i := offset; i < offset+perRow; i++ {
		if i >= len(data) {
			digits = append(digits, blank(3))
			continue
		}
		joined := marked(i) && marked(i+1) && i+1 < offset+perRow
		digits = append(digits, span{fmt.Sprintf("%02x", data[i]), inkOf(marked(i))}, span{" ", inkOf(joined)})
		letter := "."
		if data[i] >= ' ' && data[i] <= '~' {
			letter = string(rune(data[i]))
		}
		letters = append(letters, span{letter, inkOf(marked(i))})
	}
	return append(digits, letters...)
}
