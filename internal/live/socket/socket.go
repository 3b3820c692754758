// Package socket captures from a network interface through a Linux packet socket
// with a memory-mapped ring. It sees Soft-RoCE, soft-iWARP and mirrored traffic,
// and none that an adapter's own RDMA engine sends or receives.
package socket

// Options say what to capture.
type Options struct {
	Interface string
	// RingBytes is the size of the ring that the kernel fills.
	RingBytes int
	// SnapLength, unless 0, is how many bytes of a frame the kernel copies.
	SnapLength int
	// Promiscuous also takes frames addressed to others, as a mirror's are.
	Promiscuous bool
}
