//go:build linux

package main

import (
	"bytes"
	"encoding"
	"strings"

	"github.com/google/gopacket"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
	"github.com/ibdump-analyze/ibdump-analyze/layers/mad"
)

// IPoIB's groups in the default partition.
var (
	broadcast  = ib.GID{0xFF, 0x12, 0x40, 0x1B, 0xFF, 0xFF, 12: 0xFF, 0xFF, 0xFF, 0xFF}
	allRouters = ib.GID{0xFF, 0x12, 0x60, 0x1B, 0xFF, 0xFF, 15: 2}
)

func (s *simulation) askPath(from, to *node) {
	const reversibleAndCount = 3 << 11
	s.ask(from, "path to "+to.name, mad.MethodGet, mad.AttrPathRecord,
		mad.PathMaskSGID|mad.PathMaskDGID|mad.PathMaskPKey|reversibleAndCount,
		&mad.PathRecord{SGID: from.gid(), DGID: to.gid(), PKey: ib.DefaultPKey, Reversible: true, NumPaths: 1})
}

// join insists on the MTU unless it is 0.
func (s *simulation) join(host *node, group ib.GID, mtu ib.MTU) {
	mask := mad.MemberMaskMGID | mad.MemberMaskPortGID | mad.MemberMaskPKey | mad.MemberMaskJoinState
	member := mad.MCMemberRecord{MGID: group, PortGID: host.gid(), PKey: ib.DefaultPKey, JoinState: 1}
	if mtu != 0 {
		mask |= mad.MemberMaskMTUSelector | mad.MemberMaskMTU
		member.MTUSelector, member.MTU = mad.SelectExactly, mtu
	}
	s.ask(host, "join "+group.String(), mad.MethodSet, mad.AttrMCMemberRecord, mask, &member)
}

// ask sends a request to the tapped host's subnet administrator.
func (s *simulation) ask(host *node, what string, method mad.Method, attribute mad.Attribute, mask uint64, record encoding.BinaryMarshaler) {
	data, err := record.MarshalBinary()
	s.fail(err)
	s.queries++
	request := gopacket.NewSerializeBuffer()
	s.fail(gopacket.SerializeLayers(request, gopacket.SerializeOptions{},
		&mad.MAD{BaseVersion: 1, Class: mad.ClassSA, ClassVersion: 2, Method: method, TransactionID: s.queries, Attribute: attribute},
		&mad.SA{ComponentMask: mask, Data: data}))
	cmd := s.command(host, s.tools.ask, s.tapped().lid.String())
	cmd.Stdin = bytes.NewReader(request.Bytes())
	s.notef("%s: %s: %s", host.name, what, strings.TrimSpace(s.output(cmd)))
}
