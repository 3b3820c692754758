package status

import "testing"

func TestNumbersAreThoseOfC(t *testing.T) {
	for name, c := range map[string]Code{
		"IBV_WC_SUCCESS": Completion(0), "IBV_WC_WR_FLUSH_ERR": Completion(5), "IBV_WC_REM_INV_REQ_ERR": Completion(9),
		"IBV_WC_RETRY_EXC_ERR": Completion(12), "IBV_WC_GENERAL_ERR": Completion(21),
		"RDMA_CM_EVENT_ADDR_RESOLVED": Event(0), "RDMA_CM_EVENT_REJECTED": Event(8),
		"RDMA_CM_EVENT_DISCONNECTED": Event(10), "RDMA_CM_EVENT_TIMEWAIT_EXIT": Event(15),
	} {
		if c.Name() != name {
			t.Errorf("number %d is %q, want %q", c.Number(), c.Name(), name)
		}
	}
}

func TestEveryNumberLeadsBack(t *testing.T) {
	for c := range All() {
		byNumber := Completion(c.Number())
		if c.IsEvent() {
			byNumber = Event(c.Number())
		}
		if byNumber != c {
			t.Errorf("%v does not come back from its number", c)
		}
	}
	if Completion(-1) != 0 || Completion(22) != 0 || Event(16) != 0 {
		t.Error("a number out of range has a code")
	}
}
