package tui

import (
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

func TestStepThroughEvidence(t *testing.T) {
	d := open(t, testReport(), small).press("enter").pointsAt(" 44 ")
	d.press("n").pointsAt(" 47 ").shows("Evidence 3 of 3.", "►frame 47")
	d.press("n").pointsAt("REP").press("N").pointsAt(" 47 ")
}

func TestStepThroughTroubleWhereNothingIsCited(t *testing.T) {
	r := testReport()
	r.Findings[0].Connections = []int{2, 3}
	r.Findings = r.Findings[:1]
	d := open(t, r, small).press("tab", "j", "enter").pointsAt("[lost").shows("the evidence is from connection 2")
	d.press("n").pointsAt("NAK").shows("No finding cites")
}

func TestTheFindingFollowsItsEvidence(t *testing.T) {
	r := testReport()
	r.Findings[2].Connections, r.Findings[2].Evidence[0].Frame = []int{2}, 48
	d := open(t, r, small).press("enter", "5").shows("error[receiver-not-ready]")
	d.press("nn").shows("warning[packet-loss]").lacks("error[")
}

func TestFoldsOpenAPageAtATime(t *testing.T) {
	d := open(t, testReport(), small).press("tab", "G", "enter", "z", "jjj").pointsAt("2,394 packets")
	d.press("enter", "j").pointsAt(" 204 ")
	d.press("G", "kkk").pointsAt("1,394 later packets")
	d.press("enter").pointsAt(" 1204 ").press("k").pointsAt("1,000 earlier packets")
	d.press("enter").pointsAt(" 1203 ")
	d.press("g", "jjj", "enter").shows("4/7")
}

func TestEnlargingTakesThePaneJustChosen(t *testing.T) {
	d := open(t, testReport(), small).press("enter", "4", "z").shows("client's PSNs").lacks("Ladder")
	d.press("z").shows("client's PSNs", "Ladder")
	d.press("esc", "4", "j", "z").shows("Ladder").lacks("client's PSNs")
}

func TestClocks(t *testing.T) {
	d := open(t, testReport(), small).press("enter", "jjj").pointsAt("0.655450")
	d.press("w").pointsAt("0.657460").shows("the capture's first packet")
	d.press("w").pointsAt("0.655010")
	d.press("w").pointsAt("0.655450")
}

func TestTheChosenFieldStaysChosen(t *testing.T) {
	d := open(t, testReport(), small).press("enter", "enter", "z", "g", "enter", "j").pointsAt("Destination")
	d.press("n").shows("Frame 47").pointsAt("Destination")
}

func TestALargeCaptureOpensWithWhatWasKept(t *testing.T) {
	r := testReport()
	r.Captures[0].Packets = slowToReplay
	d := open(t, r, small)
	_, reading := d.Update(namedKeys["enter"])
	d.pointsAt(" 44 ").press("n", "2").shows("the 6 of 20 packets that the analysis kept").lacks("Frame 47")
	d.run(reading)
	d.pointsAt(" 47 ").shows("Frame 47").lacks("analysis kept")
}

func TestNoEvidenceIsDeniedBeforeThePacketsAreRead(t *testing.T) {
	d := open(t, testReport(), small)
	d.Update(namedKeys["enter"])
	d.press("n").shows("not been read yet")
}

func TestFoldsStayOpenAcrossSnapshots(t *testing.T) {
	a := newFakeArchive()
	d := newDriver(t, a, small, Options{}).grow(a, 600).press("enter", "jjj")
	_, unfolding := d.Update(namedKeys["enter"])
	d.grow(a, 700).run(unfolding)
	d.press("jj").pointsAt(" 205 ").grow(a, 800).pointsAt(" 205 ")
}

// grow delivers a snapshot in which connection 1 has that many sends.
func (d *driver) grow(a *fakeArchive, sends uint32) *driver {
	if s, ok := d.top().(*connectionScreen); ok {
		s.rested = time.Time{}
	}
	a.events[1] = healthyEvents(sends)
	return d.deliver(snapshot{report: crowdedReport(1)})
}

func TestALiveLadderFollowsUntilTheUserMoves(t *testing.T) {
	a := newFakeArchive()
	d := newDriver(t, a, small, Options{Live: true}).grow(a, 10).press("enter").pointsAt(" 220 ")
	d.grow(a, 20).pointsAt(" 240 ").shows("Frame 240")
	d.press("g").grow(a, 30).pointsAt(" 201 ")
	d.press("f").pointsAt(" 260 ")
}

func TestPauseHoldsTheScreen(t *testing.T) {
	a := newFakeArchive()
	d := newDriver(t, a, small, Options{Live: true}).grow(a, 10).press("enter", "p").shows("paused")
	d.grow(a, 20).pointsAt(" 220 ")
	if d.feed.togglePause() == nil {
		t.Error("resuming asks for no snapshot")
	}
	d.grow(a, 20).pointsAt(" 240 ").lacks("paused")
}

func TestALadderRestsBetweenSnapshotsButNotBeforeTheLast(t *testing.T) {
	a := newFakeArchive()
	d := newDriver(t, a, small, Options{}).grow(a, 10).press("enter")
	d.top().(*connectionScreen).rested = time.Now().Add(time.Hour)
	a.events[1] = healthyEvents(20)
	d.deliver(snapshot{report: crowdedReport(1)}).lacks(" 240 ")
	d.deliver(snapshot{report: crowdedReport(1), final: true}).shows(" 240 ")
}

func TestAConnectionIsKnownByMoreThanItsID(t *testing.T) {
	d := newDriver(t, newFakeArchive(), small, Options{}).deliver(snapshot{report: testReport()}).press("enter")
	renumbered := &analyzer.Report{Connections: testReport().Connections[1:]}
	renumbered.Connections[0].ID, renumbered.Connections[1].ID = 1, 2
	d.deliver(snapshot{report: renumbered, final: true}).shows("Connection 1  failed")
	d.deliver(snapshot{report: crowdedReport(1), final: true}).shows("Connection 1  failed", "no longer has this connection")
}
