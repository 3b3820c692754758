package evidence

import (
	"math"
	"slices"
	"sort"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/join"
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"
	"github.com/ibdump-analyze/ibdump-analyze/internal/decode/ulp"
)

// The margins by which a command stands out from its kind.
const (
	// outlierFactor is beyond what queueing adds to a command that is otherwise served at once.
	outlierFactor = 100
	// enoughCommands give a kind its usual time.
	enoughCommands = 16
	// outlierShare is the part of a connection's time from which such commands matter.
	outlierShare = 10
	// slowFlush is what writing back some gigabytes of cache may take.
	slowFlush = 5 * time.Second
	// clientTimeout is how long Linux waits for a block device, however slow that has been.
	clientTimeout = 30 * time.Second
	// longestTimer is twice the ACK timeout that Linux's storage drivers get from the RDMA-CM.
	longestTimer = 4300 * time.Millisecond
)

// patience is the time from which a command is slow, whatever others take.
func patience(command *record.Call) time.Duration {
	if command.Flushes {
		return slowFlush
	}
	return SlowApplication
}

// CommandTrouble is what is wrong with a command.
type CommandTrouble uint8

// The troubles.
const (
	Unanswered CommandTrouble = iota
	Slow
	ErrorStatus
)

// StorageCommand is the command that a case is about, and stands for.
type StorageCommand struct {
	record.Call
	Trouble CommandTrouble
	// All are its sender's commands, and Kind those of its operation. That is nil if it is unanswered.
	All  *record.Commands
	Kind *record.CommandKind
}

// Name is as in "NVMe Read".
func (s *StorageCommand) Name() string {
	return s.All.Protocol.Traits().Title + " " + s.All.Protocol.Name(s.Op)
}

// Label is as in "NVMe Read, CID 17".
func (s *StorageCommand) Label() string { return ulp.Label(s.All.Protocol, s.Op, s.ID) }

// commandViews returns the records of a connection, from the nearest to a side on. Some may be none.
func commandViews(v *join.Views, sender record.Role) [5]join.View {
	return [...]join.View{v.Paths[sender].AtSender, v.Witness[sender], v.Setup, v.Witness[sender.Peer()], v.Paths[sender].AtReceiver}
}

// CommandView returns the record that shows most of one side's commands, or none if it sent none.
func CommandView(v *join.Views, sender record.Role) (best join.View) {
	if v.Setup.Connection == nil || !v.Accompanied && v.Setup.Sides[sender].Commands == nil {
		return best
	}
	most := uint64(0)
	for _, view := range commandViews(v, sender) {
		if view.Connection == nil || view.Sides[sender].Commands == nil {
			continue
		}
		commands := view.Sides[sender].Commands
		if n, _ := commands.Answered(); len(commands.Kinds) > 0 && (best.Connection == nil || n > most) {
			best, most = view, n
		}
	}
	return best
}

// appendCommandCases adds what went wrong with commands that the transport delivered.
func (c *Case) appendCommandCases(cases []*Case) []*Case {
	for _, r := range record.Roles {
		view := CommandView(c.views, r)
		if view.Connection == nil {
			continue
		}
		side := c.job.side(c.views, view, r)
		for _, found := range [...]*Case{side.unansweredCase(), side.slowCase(), side.failedCase()} {
			if found != nil {
				cases = append(cases, found)
			}
		}
	}
	return cases
}

func (c *Case) aboutCommand(trouble CommandTrouble, command *record.Call, kind *record.CommandKind) *Case {
	sent := event(command.Sent, "SEND")
	about := c.about(Command, &record.Stall{Layer: record.Command, Start: sent.Time, End: sent.Time, First: sent, Response: event(command.Reply, "SEND")})
	about.Command = &StorageCommand{*command, trouble, c.Self().Commands, kind}
	return about
}

// unansweredCase returns the case of the oldest command that was delivered and has long been without a reply, or nil.
func (c *Case) unansweredCase() *Case {
	commands := c.Self().Commands
	_, slowest := commands.Answered()
	usual := min(2*slowest, clientTimeout)
	var late []*record.Call
	for i := range commands.Open {
		open := &commands.Open[i]
		if c.since(open.Sent.Time) >= max(patience(open), usual) && open.Missed != record.Countless &&
			(open.Overdue || c.delivered(event(open.Sent, ""))) && !c.unfollowedSince(open.Sent.Time) && !c.answeredElsewhere(open) {
			late = append(late, open)
		}
	}
	// Each packet that the capture lacks may be one reply, so it takes more commands than those to show that one has none.
	for len(late) > 0 && uint64(len(late)) <= uint64(late[0].Missed) {
		late = late[1:]
	}
	if len(late) == 0 {
		return nil
	}
	lacking := len(late) - int(late[0].Missed)
	if !c.wouldShowReplies(late[0], lacking) {
		return nil
	}
	hung := c.aboutCommand(Unanswered, late[0], nil)
	if !hung.wellAfter(c.Peer().Last) && hung.othersUnanswered() {
		return nil // the path or the host was gone, which those connections show
	}
	hung.Stall.End += int64(hung.Waited())
	hung.ended(hung.outcome()).Tally.Count = lacking
	return hung
}

// delivered reports whether a request has been acknowledged. It goes by order, since PSNs wrap within seconds.
func (c *Case) delivered(request record.Event) bool {
	pending := c.Anomalies().Pending
	return request.Before(c.Requests().Progress) && (!pending.Seen() || request.Before(pending.Moment))
}

// unfollowedSince reports whether the peer's messages may have gone unread from some time on, in a way that no gap shows.
func (c *Case) unfollowedSince(t int64) bool {
	return slices.ContainsFunc(c.Peer().Requests.Anomalies.Holes, func(h record.Hole) bool {
		return h.To >= t && (c.IWARP() || h.Kind != record.Unseen)
	})
}

// wouldShowReplies reports whether one of n replies, from a command's on, would be in the capture or have left a gap there.
// Before the peer's first request and after its last, a reply leaves none, and it takes a sniffer that seldom misses a packet.
func (c *Case) wouldShowReplies(oldest *record.Call, n int) bool {
	const replyAndAcknowledgement = 2
	return c.replyWouldLeaveGap(oldest) || c.wouldShow(c.At, n*replyAndAcknowledgement).Holds()
}

func (c *Case) replyWouldLeaveGap(command *record.Call) bool {
	last := c.Self().Commands.LastReply
	return c.sawPeerBefore(command) && last.Seen() && last.Since(command.Sent) >= patience(command)
}

// sawPeerBefore reports whether the capture shows where the peer's sequence stood when the command was sent.
func (c *Case) sawPeerBefore(command *record.Call) bool {
	first := c.Peer().Requests.First
	_, declared := c.Handshake.FirstPSN(c.Role.Peer())
	return !first.Seen() || first.Before(command.Sent) || declared || c.IWARP()
}

// answeredElsewhere reports whether another capture has later replies than this one, and not the command among the open.
func (c *Case) answeredElsewhere(command *record.Call) bool {
	latest := c.TimeOf(record.Later(command.Sent, c.Self().Commands.LastReply))
	for _, view := range commandViews(c.views, c.Role) {
		if view.Connection == nil || view.At == c.At || view.Sides[c.Role].Commands == nil || c.TimeOf(view.First) > c.TimeOf(command.Sent) {
			continue
		}
		there := view.Sides[c.Role].Commands
		here, _ := c.Self().Commands.Answered()
		answered, _ := there.Answered()
		if there.LastReply.Seen() && (answered >= here || c.TimeOf(there.LastReply) > latest) &&
			!slices.ContainsFunc(there.Open, func(open record.Call) bool { return open.ID == command.ID }) {
			return true
		}
	}
	return false
}

// ReplyAbsent is whether a reply to the command would be in the capture.
func (c *Case) ReplyAbsent() Fact {
	command := c.Command
	dropped := slices.ContainsFunc(c.At.Holes, func(h record.Hole) bool { return h.To >= command.Sent.Time })
	whole := c.replyWouldLeaveGap(&command.Call) || c.Losses().Unseen.Count == 0
	return All(Proven(command.Missed == 0 && !dropped && whole, Missed), Proven(c.sawPeerBefore(&command.Call), TooFew),
		c.Paired(), Proven(command.All.Settled, LateStart))
}

// ReplyCouldPass is whether the silent side could still have been heard. RC reports a dead path within
// the time that a command is given. TCP does not, so there it takes a later packet, or a capture at that side.
func (c *Case) ReplyCouldPass() Fact {
	s, p := c.Stall, c.path()
	watched := p.AtReceiver.Connection != nil && p.Covers(s.Start+int64(s.Cost())/2)
	leftUnheard := c.Handshake != nil && c.Handshake.Copies(record.DREQ).Count > 1
	return Proven(!c.IWARP() && s.Cost() >= slowCommand && !leftUnheard || watched || c.heardLater(), Elsewhere)
}

// heardLater reports whether the silent side's host is known to have sent anything well into the wait.
// What it sent after the connection was closed may have come by a path that was mended since.
func (c *Case) heardLater() bool {
	heard := []record.Moment{c.Peer().Last, c.Back().Last, c.Back().LastCM}
	if h := c.Handshake; h != nil && h.Closer == c.Role {
		heard = append(heard, h.First(record.DREP))
	}
	return slices.ContainsFunc(heard, func(m record.Moment) bool { return c.wellAfter(m) && c.since(m.Time) > -Noticeable })
}

func (c *Case) wellAfter(m record.Moment) bool {
	return m.Time-c.Stall.Start >= int64(SlowApplication)
}

// othersUnanswered reports whether the sender retried in vain during the wait, on another connection to the same host.
func (c *Case) othersUnanswered() bool {
	senders := c.Senders()
	return slices.ContainsFunc(senders[:min(len(senders), siblingReach)], func(s *record.Side) bool {
		open := s.Requests.Anomalies.Open
		return open != nil && open.Unanswered >= unansweredRetries && open.End >= c.Stall.Start && c.since(open.Start) > 0
	})
}

// Reconnect returns the first packet of the sender's next attempt to connect to the same service, if there is one.
func (c *Case) Reconnect() record.Event {
	const reach = 1024 // connections looked at
	all := c.At.Connections
	// A connection that comes before the sender could have lost patience is only another of its queues.
	due := c.Stall.Start + int64(SlowApplication)
	all = all[sort.Search(len(all), func(i int) bool { return all[i].First.Time >= due }):]
	for _, next := range all[:min(len(all), reach)] {
		switch {
		case next.Pair(record.Client) != c.Pair || next.Service != c.Service:
		case next.Handshake != nil && next.Handshake.Saw(record.REQ):
			return event(next.First, record.REQ.String())
		case next.Stream != nil && next.Stream.SYN.Count > 0:
			return event(next.First, record.NameSYN)
		}
	}
	return record.Event{}
}

// slowCase returns the case of the command that a host held longest, among the kinds that were slow, or nil.
func (c *Case) slowCase() *Case {
	var worst *Case
	var tally record.Tally
	commands, from := c.Self().Commands, int64(math.MaxInt64)
	for i := range commands.Kinds {
		k := &commands.Kinds[i]
		if k.Long.Count == 0 {
			continue
		}
		slow := c.aboutCommand(Slow, &k.LongestHeld, k)
		if !slow.standsOut() && !slow.usuallyLong() || slow.mayBeLoss() {
			continue
		}
		if worst == nil || slow.worseThan(worst) {
			worst = slow
		}
		tally.Count, tally.Cost = tally.Count+int(k.Long.Count), max(tally.Cost, k.Long.Time, min(tally.Cost+k.Long.Time, commands.Long.Time))
		from, tally.End = min(from, k.Long.From), max(tally.End, k.Long.To)
	}
	if worst != nil {
		worst.Stall.End = worst.Command.Reply.Time
		tally.First, tally.Worst = &record.Stall{Start: from}, worst.Stall
		worst.Outcome, worst.Tally = Recovered, tally
	}
	return worst
}

func (c *Case) worseThan(other *Case) bool {
	if c.Troubling() != other.Troubling() {
		return c.Troubling()
	}
	return c.Command.Held() > other.Command.Held()
}

// Troubling reports whether a slow command is worth a warning.
func (c *Case) Troubling() bool { return c.standsOut() && !c.LikeClockStep() }

// standsOut reports whether the command took seconds, or far longer than its kind and a good part of the connection's time.
func (c *Case) standsOut() bool {
	k, held := c.Command.Kind, c.Command.Held()
	usual := time.Duration(k.Times.Quantile(0.25))
	return held > patience(&c.Command.Call) ||
		k.Times.Count >= enoughCommands && usual > 0 && held >= outlierFactor*usual && k.Long.Time >= c.Duration()/outlierShare
}

// usuallyLong reports whether most commands of the kind were held long, which may be all that the server can do.
func (c *Case) usuallyLong() bool {
	k := c.Command.Kind
	return k.Answered >= enoughCommands/2 && 2*k.Long.Count > k.Answered
}

// SentLate is whether the slow side had sent nothing earlier that was lost on the way. A capture
// at the other end shows no trace of a last packet that was lost and sent again after a timeout.
func (c *Case) SentLate() Fact {
	const tooManyForLoss = 3 // that leaves no other trace
	command := c.Command
	if command.Client > command.Server {
		return Is(true) // a lost response to a READ has the READ sent again, which shows
	}
	watched := c.agrees(c.views.Paths[c.Role.Peer()].AtSender)
	long := uint64(0)
	for i := range command.All.Kinds {
		if k := &command.All.Kinds[i]; 2*k.LongestHeld.Server > command.Server {
			long += k.Long.Count
		}
	}
	return Proven(command.Overtaken || watched || long >= tooManyForLoss && !c.lossy(), Elsewhere)
}

// agrees reports whether a record has a command that was held about as long as the case's, or longer.
func (c *Case) agrees(view join.View) bool {
	return view.Connection != nil && view.Sides[c.Role].Commands != nil &&
		slices.ContainsFunc(view.Sides[c.Role].Commands.Kinds, func(k record.CommandKind) bool { return 2*k.LongestHeld.Held() > c.Command.Held() })
}

func (c *Case) lossy() bool {
	return slices.ContainsFunc(record.Roles[:], func(r record.Role) bool {
		lost, _ := c.Witness(r).Requests.Anomalies.Delays()
		return lost > 0
	})
}

// mayBeLoss reports whether the path loses packets, and one timeout could be all that the command waited for.
func (c *Case) mayBeLoss() bool {
	timer := max(c.Witness(record.Client).Requests.Anomalies.Timeouts.Max, c.Witness(record.Server).Requests.Anomalies.Timeouts.Max)
	if timer *= backOff; timer == 0 {
		timer = longestTimer
	}
	return c.lossy() && !c.SentLate().Holds() && c.Command.Held() <= timer
}

// ClockSteady is whether the wait is more than one step of the sniffer's clock could have made: messages
// passed in the course of it, commands waited as long at other times, or another capture has it as well.
func (c *Case) ClockSteady() Fact {
	step, rest := c.Command.withoutStep()
	views := commandViews(c.views, c.Role)
	return Proven(2*rest >= step || slices.ContainsFunc(views[:], func(v join.View) bool { return v.At != c.At && c.agrees(v) }), Elsewhere)
}

// withoutStep returns how much of the wait one step of the clock could be, and for how long commands were held besides.
// Those of other kinds count only if they were slow themselves.
func (s *StorageCommand) withoutStep() (step, rest time.Duration) {
	step = min(s.Silence, s.Held())
	if rest = s.All.Long.Time - step; rest < SlowApplication {
		rest = 0
	}
	return step, max(rest, s.Kind.Long.Time-step)
}

// LikeClockStep reports whether a step of the clock is as good an explanation as a host. Time daemons step
// by less than the seconds for which storage stalls, and no client waits in silence for as long as a clock can be wrong.
func (c *Case) LikeClockStep() bool {
	const seconds, longestSilence = 2 * time.Second, 10 * time.Minute
	step, rest := c.Command.withoutStep()
	return !c.ClockSteady().Holds() && rest < SlowApplication && (c.Command.Took() < seconds || step > longestSilence)
}

// failedCase returns the case of the first command whose status means trouble, or nil.
func (c *Case) failedCase() *Case {
	var first *record.CommandKind
	failed, kinds := 0, c.Self().Commands.Kinds
	for i := range kinds {
		k := &kinds[i]
		if failed += int(k.Failed); k.Failed > 0 && (first == nil || k.FirstFailed.Reply.Before(first.FirstFailed.Reply)) {
			first = k
		}
	}
	if first == nil {
		return nil
	}
	about := c.aboutCommand(ErrorStatus, &first.FirstFailed, first).ended(Recovered)
	about.Tally.Count = failed
	return about
}
