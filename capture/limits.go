package capture

// Limits on what a file can make a Reader allocate. docs/formats.md states them.
const (
	// maxPacket is twice the largest packet Linux builds (BIG TCP).
	maxPacket = 1 << 20
	// maxBlock leaves room for pcapng blocks of names or secrets.
	maxBlock = 16 << 20
	// maxInterfaces applies to each pcapng section.
	maxInterfaces = 1 << 16
	// maxWindow admits zstd --long and xz -9.
	maxWindow = 128 << 20
	// maxDamage is how many damaged places are listed; the rest are counted.
	maxDamage = 100
)

// A batch is small enough to still be in the processor's cache when it is
// decoded, and large enough that the read call hardly counts.
const (
	batchBytes  = 256 << 10
	batchFrames = 1024
)
