package check

import (
	"github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/evidence"
	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
)

var commandsUnchecked = Check{
	Name: "commands-unchecked", Group: TheCapture, On: evidence.Capture,
	Test: func(c *Case) Claim {
		for _, connections := range c.UncheckedCommands() {
			if connections.Count > 0 {
				return when(true)
			}
		}
		return Claim{}
	},
	Say: func(c *Case, t *Text) {
		var reasons []string
		for why, connections := range c.UncheckedCommands() {
			if connections.Count == 0 {
				continue
			}
			reason := ""
			switch service := connections.Service.String(); evidence.Unchecked(why) {
			case evidence.Illegible:
				reason = "the messages are cut off, or are not " + service
				t.next("capture at least 600 bytes of each packet, and on iWARP all of it")
			case evidence.Encrypted:
				reason = service + " is encrypted or compressed"
			case evidence.Unsupported:
				reason = "those of " + service + " are not read"
			default:
				reason = "the protocol is not known"
				t.next("if it is NVMe-oF, NFS, SMB Direct or iSER, say so with --service")
			}
			t.count, reasons = t.count+int(connections.Count), append(reasons, reason)
			t.citeFrame(connections.First, "packet", "%s", reason)
		}
		t.say("only the transport of %s was judged, and no commands: %s", words.Count(t.count, "connection"), words.List(reasons))
	},
}
