// Package capture reads frames from capture files and pipes.
//
// It reads pcap, pcapng and ERF, plain or compressed with gzip, zstd, xz, lz4
// or bzip2, and tells them apart by content. Frames are numbered as Wireshark
// numbers them and point into the buffer they were read into.
//
// Damage is not an error. After a corrupt record a [Reader] finds the next good
// one and goes on; a file cut short simply ends. [Reader.Info] lists both.
package capture
