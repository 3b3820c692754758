package tui

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"github.com/ibdump-analyze/ibdump-analyze/internal/output/ladder"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

// maxHits is how many matches a search keeps.
const maxHits = 100_000

// search is what was typed after "/" in a connection. It looks inside folds too.
type search struct {
	text string
	// hits has the Index of each packet that matches, in the ladder that was searched.
	hits     []uint64
	searched *ladder.Ladder
}

func searchablePacket(l *ladder.Ladder, row *ladder.Row) []string {
	values := []string{"#" + strconv.FormatUint(row.Event.Frame, 10), l.Caption(row), row.Remarks()}
	for _, pin := range row.Pins {
		values = append(values, pin.Check+": "+pin.Label)
	}
	return values
}

// find gives done the Index of each packet that matches, up to a limit.
func (s *connectionScreen) find(limit int, match func(*ladder.Row) bool, done func([]uint64) tea.Cmd) tea.Cmd {
	l, archive := s.ladder.ladder, s.m.archive
	return lookUp(s.m, func(ctx context.Context) (hits []uint64, err error) {
		err = archive.walk(ctx, l, func(row *ladder.Row) bool {
			if match(row) {
				hits = append(hits, row.Index)
			}
			return len(hits) < limit
		})
		return hits, err
	}, done)
}

func (s *connectionScreen) askSearch() tea.Cmd {
	return s.m.ask(prompt{label: "Search", accepted: func(text string) (tea.Cmd, bool) {
		if s.search = (search{}); len(parseFilter(text)) == 0 {
			return nil, true
		}
		s.search.text = text
		return s.nextHit(actNext), true
	}}, "")
}

// nextHit searches first, if this ladder has not been.
func (s *connectionScreen) nextHit(a action) tea.Cmd {
	l, text := s.ladder.ladder, s.search.text
	switch {
	case !s.ladder.isRead():
		return s.m.say(notReadYet)
	case s.search.searched == l:
		return s.stepThroughHits(a)
	}
	f := parseFilter(text)
	return s.find(maxHits, func(row *ladder.Row) bool { return f.matches(searchablePacket(l, row)...) }, func(hits []uint64) tea.Cmd {
		s.search = search{text, hits, l}
		return s.stepThroughHits(a)
	})
}

func (s *connectionScreen) stepThroughHits(a action) tea.Cmd {
	hits, text := s.search.hits, s.search.text
	if len(hits) == 0 {
		among := "of this connection"
		if s.ladder.ladder.Incomplete {
			among = "that the analysis kept"
		}
		s.search = search{}
		return s.m.say("No packet %s matches %s.", among, text)
	}
	index, onPacket := s.ladder.place()
	at, onHit := slices.BinarySearch(hits, index)
	if a == actPrevious {
		at += len(hits) - 1
	} else if onHit && onPacket {
		at++
	}
	at %= len(hits)
	total := words.Number(len(hits))
	if len(hits) == maxHits {
		total = "the first " + total
	}
	s.m.say("Match %s of %s. %v and %v step, and %v ends the search.", words.Number(at+1), total, actNext, actPrevious, actBack)
	return s.reveal(hits[at], s.sync)
}

// reveal goes to the packet with that Index, unfolding it if it must.
func (s *connectionScreen) reveal(index uint64, then func() tea.Cmd) tea.Cmd {
	if s.ladder.jumpToIndex(index) {
		return then()
	}
	return s.unfold(s.ladder.pageOf(index), func() tea.Cmd {
		s.ladder.jumpToIndex(index)
		return then()
	})
}

// pursue goes to the frame that the user asked for, once there is a ladder to find it in.
func (s *connectionScreen) pursue() tea.Cmd {
	goal := s.goal
	if goal.number == 0 || !s.ladder.isRead() {
		return nil
	}
	if s.goal = (frameID{}); s.ladder.jumpToFrame(goal) {
		return s.arrive()
	}
	sightings := s.ladder.sightings(goal)
	return s.find(1, func(row *ladder.Row) bool { return slices.Contains(sightings, frameOf(&row.Event)) }, func(hits []uint64) tea.Cmd {
		if len(hits) == 0 {
			why := fmt.Sprintf("It belongs to connection %d, whose ladder shows what the sender's capture saw. Which packet this is there is not known.", s.connection.ID)
			return s.m.push(newFrameScreen(s.m, s.report, s.ladder.otherSighting(goal), why))
		}
		return s.reveal(hits[0], func() tea.Cmd {
			s.ladder.jumpToFrame(goal)
			return s.arrive()
		})
	})
}

// arrive shows the packet of a frame that was gone to, and explains a row that has another number.
func (s *connectionScreen) arrive() tea.Cmd {
	if row := s.ladder.selected(); row != nil && frameOf(&row.Event) != s.ladder.current() {
		s.m.say("Frame %s is the packet that was sent as frame %s.", frameName(s.report, s.ladder.current()), frameName(s.report, frameOf(&row.Event)))
	}
	s.chosen, s.maximized = tabPacket, s.maximized && s.onSide
	return s.sync()
}

// place returns the Index at which the cursor stands, and whether it is on that very packet.
func (p *ladderPane) place() (index uint64, onPacket bool) {
	switch r := p.selected(); {
	case r == nil:
		return 0, false
	case r.role == roleEarlier:
		return r.Fold.First + r.page.skip, false
	case r.role == roleLater:
		return r.Fold.First + r.page.end(), false
	default:
		return r.Index, r.isPacket()
	}
}

func (p *ladderPane) jumpToIndex(index uint64) bool {
	at := slices.IndexFunc(p.rungs, func(r rung) bool { return r.isPacket() && r.Index == index })
	if at >= 0 {
		p.cursor.jump(at)
	}
	return at >= 0
}

// pageOf returns the page that must be read to show a folded packet, or nil.
func (p *ladderPane) pageOf(index uint64) *page {
	for _, r := range p.rungs {
		if f := r.Fold; r.Kind == ladder.RowFold && index >= f.First && index < f.First+f.Packets {
			return &page{head: frameOf(&r.Event), fold: f, skip: (index - f.First) / pageSize * pageSize}
		}
	}
	return nil
}
