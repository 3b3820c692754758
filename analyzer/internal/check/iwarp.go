package check

// judgeStream returns the findings of an iWARP connection.
func (*Job) judgeStream(*Subject) []*Finding { return nil }

// streamConfirmed reports whether the capture shows the stream working.
func streamConfirmed(*Subject) bool { return false }
