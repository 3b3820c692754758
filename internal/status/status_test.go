package status

import "testing"

func TestNumbersAreThoseOfC(t *testing.T) {
	for name, want := range map[string]int{
		"IBV_WC_SUCCESS": 0, "IBV_WC_WR_FLUSH_ERR": 5, "IBV_WC_REM_INV_REQ_ERR": 9, "IBV_WC_RETRY_EXC_ERR": 12,
		"IBV_WC_GENERAL_ERR": 21, "RDMA_CM_EVENT_ADDR_RESOLVED": 0, "RDMA_CM_EVENT_REJECTED": 8,
		"RDMA_CM_EVENT_DISCONNECTED": 10, "RDMA_CM_EVENT_TIMEWAIT_EXIT": 15, "": -1, "IBV_WC_": -1,
	} {
		if got := Parse(name).Number(); got != want {
			t.Errorf("%q has number %d, want %d", name, got, want)
		}
	}
}

func TestEverySpellingLeadsBack(t *testing.T) {
	for c := range All() {
		byNumber := Completion(c.Number())
		if c.IsEvent() {
			byNumber = Event(c.Number())
		}
		if byNumber != c || Parse(c.Name()) != c || Parse(c.Text()) != c || Parse(c.KernelText()) != c {
			t.Errorf("%v does not come back from its number, name and wordings", c)
		}
	}
	if Completion(-1) != 0 || Completion(22) != 0 || Event(16) != 0 {
		t.Error("a number out of range has a code")
	}
}
