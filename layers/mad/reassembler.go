package mad

// maxRecordLen is far above the size of any record of the specification.
const maxRecordLen = 4096

// Reassembler joins the records that straddle the segments of one RMPP transfer.
// It holds part of one record, however long the table. The zero value is ready to use.
type Reassembler struct {
	segment uint32 // the latest
	begun   []byte // the record that it left unfinished
}

// Add takes the transfer's next datagram, and returns the record that began in an
// earlier segment and ends in this one, or nil. That record comes before those
// of s.Records in the table, and is the caller's to keep.
//
// Segments may be missing or sent again, which costs only the records that lack a part.
func (r *Reassembler) Add(s *SA) (record []byte) {
	data, stride := s.Segment(), int(s.AttributeOffset)*8
	if !s.RMPP.Active || len(data) == 0 || s.RMPP.Segment == 0 || stride == 0 || stride > maxRecordLen {
		return nil
	}
	begun, follows := r.begun, s.RMPP.Segment == r.segment+1
	if s.RMPP.Segment == r.segment {
		return nil
	}
	r.segment, r.begun = s.RMPP.Segment, nil
	if carriedOver := s.carriedOver(stride); carriedOver > 0 {
		rest := data[:min(stride-carriedOver, len(data))]
		data = data[len(rest):]
		if follows && len(begun) == carriedOver {
			if begun = append(begun, rest...); len(begun) < stride {
				r.begun = begun
				return nil
			}
			record = begun
		}
	}
	if tail := data[len(data)/stride*stride:]; len(tail) > 0 {
		r.begun = append(make([]byte, 0, stride), tail...)
	}
	return record
}

// carriedOver is how much of a record the earlier segments hold when this one begins.
func (s *SA) carriedOver(stride int) int {
	return int(uint64(s.RMPP.Segment-1) * saDataLen % uint64(stride))
}
