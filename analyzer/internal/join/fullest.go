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
		// A record without responses takes for delivered what one with them knows was not.
		if v := h.as(r); v.Connection != nil && worth(v) > worth(best) && (v.Sides[r].Requests.Responses > 0 || best.Sides[r].Requests.Anomalies.Open == nil) {
			best = v
		}
	}
	return best
}
