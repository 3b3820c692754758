package join

import "github.com/ibdump-analyze/ibdump-analyze/analyzer/internal/record"

// Fullest returns the one record by which the bytes of a side's requests are counted, so that none counts twice.
// That is the witness, unless another record shows more delivered, or shows what the witness can only estimate.
func (c *Connection) Fullest(r record.Role, witness View) View {
	if c.merged == nil {
		return witness
	}
	// An estimate has to exceed a count by more than it may be off.
	worth := func(v View) float64 {
		requests := v.Sides[r].Requests
		if requests.Estimated() {
			return 0.98 * float64(requests.Bytes())
		}
		return float64(requests.Bytes())
	}
	best := witness
	for _, h := range c.merged.sides[r] {
		if v := h.as(r); v.Connection != nil && worth(v) > worth(best) && !overstates(v.Sides[r].Requests, witness.Sides[r].Requests) {
			best = v
		}
	}
	return best
}

// overstates reports whether a record takes for delivered what the witness is still retrying: it
// has no responses to go by, or it has the data of READs that left the responder and never arrived.
func overstates(other, witness *record.Requests) bool {
	return witness.Anomalies.Open != nil && (other.Responses == 0 ||
		other.Moved(record.Read).Bytes > witness.Moved(record.Read).Bytes && !witness.NextPSN.Before(other.NextPSN))
}
