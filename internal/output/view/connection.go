package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
)

// Ends names both ends of a connection, the client first.
func Ends(c *analyzer.Connection) string { return c.Client.String() + " → " + c.Server.String() }

// Carrier is as in "RoCE v2, RC, NVMe-oF".
func Carrier(c *analyzer.Connection) string {
	return strings.Join(slices.DeleteFunc([]string{c.Fabric, c.Transport, c.Service}, func(s string) bool { return s == "" }), ", ")
}

// WithoutQP names an endpoint for a table that gives the QPs elsewhere.
func WithoutQP(e analyzer.Endpoint) string {
	e.QP = 0
	return e.String()
}

// QPPair gives the client's QP and the server's, as in "0x11/0x14", or "" if neither is known.
func QPPair(c *analyzer.Connection) string {
	if c.Client.QP == 0 && c.Server.QP == 0 {
		return ""
	}
	name := func(qp uint32) string {
		if qp == 0 {
			return "?"
		}
		return fmt.Sprintf("%#x", qp)
	}
	return name(c.Client.QP) + "/" + name(c.Server.QP)
}
