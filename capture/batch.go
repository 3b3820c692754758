package capture

// Batch is a run of frames together with the buffer that holds their bytes.
// The frames stay valid until the batch is given to ReadBatch again, so it can
// be handed to another goroutine. The zero value is ready for use.
type Batch struct {
	Frames []Frame
	buf    []byte
}

// reset empties the batch and gives up what a large record made it grow by.
func (b *Batch) reset() {
	if len(b.buf) != batchBytes {
		b.buf = make([]byte, batchBytes)
	}
	if cap(b.Frames) < batchFrames {
		b.Frames = make([]Frame, 0, batchFrames)
	}
	b.Frames = b.Frames[:0]
}

func (b *Batch) full() bool { return len(b.Frames) >= batchFrames }

// add appends a frame, of which the caller must set every field.
func (b *Batch) add() *Frame {
	n := len(b.Frames)
	b.Frames = b.Frames[:n+1]
	return &b.Frames[n]
}

// adopt copies the frames' bytes into the batch's buffer.
func (b *Batch) adopt() {
	size := 0
	for i := range b.Frames {
		size += len(b.Frames[i].Data)
	}
	if size > len(b.buf) {
		b.buf = make([]byte, size)
	}
	free := b.buf
	for i := range b.Frames {
		n := copy(free, b.Frames[i].Data)
		b.Frames[i].Data, free = free[:n:n], free[n:]
	}
}
