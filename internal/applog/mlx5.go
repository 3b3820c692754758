package applog

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/ibdump-analyze/ibdump-analyze/internal/status"
)

// mlx5Syndromes are the adapter's own numbers for the completion statuses.
var mlx5Syndromes = map[int]status.Code{
	0x01: status.WCLocLenErr, 0x02: status.WCLocQPOpErr, 0x04: status.WCLocProtErr, 0x05: status.WCWRFlushErr,
	0x06: status.WCMWBindErr, 0x10: status.WCBadRespErr, 0x11: status.WCLocAccessErr, 0x12: status.WCRemInvReqErr,
	0x13: status.WCRemAccessErr, 0x14: status.WCRemOpErr, 0x15: status.WCRetryExcErr, 0x16: status.WCRNRRetryExcErr,
	0x22: status.WCRemAbortErr,
}

// An error CQE is dumped as four rows. These offsets are within the last.
const (
	cqeRows     = 4
	cqeRowBytes = 16
	cqeVendor   = 6
	cqeSyndrome = 7
	cqeQPN      = 8 // under the failed request's opcode
)

// readCQE takes the status and the QP from the dump that follows a line. It
// takes nothing if other lines have got between the rows.
func (v *values) readCQE(after []byte) {
	rows := 0
	for line := range bytes.FieldsFuncSeq(after, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		row := trailingHex(line)
		if row == nil {
			return
		}
		if rows++; rows == cqeRows {
			if code := mlx5Syndromes[int(row[cqeSyndrome])]; code != 0 {
				v.Status, v.Vendor, v.Local.QP = code, int(row[cqeVendor]), binary.BigEndian.Uint32(row[cqeQPN:])&maxQP
			}
			return
		}
	}
}

// trailingHex returns the row of a dump that ends a line, in bytes or in words.
func trailingHex(line []byte) (row []byte) {
	for _, word := range slices.Backward(bytes.Fields(line)) {
		part, err := hex.AppendDecode(nil, word)
		if err != nil {
			return nil
		}
		if row = append(part, row...); len(row) == cqeRowBytes {
			return row
		}
	}
	return nil
}
