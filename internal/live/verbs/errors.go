//go:build linux && (amd64 || arm64) && !noverbs

package verbs

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/sys/unix"
)

const cureInstall = "install libibverbs1 and ibverbs-providers (Debian, Ubuntu) or libibverbs (RHEL, SUSE)"

var errNoKernelSupport = errors.New("the kernel offers no RDMA devices to programs; load the adapter's driver and ib_uverbs with modprobe")

// errOversize stops the QP, and not the capture.
var errOversize = errors.New("a frame was longer than its buffer")

func explainOpen(device string, err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot open %s: %w; get read and write access to /dev/infiniband/uverbs*, "+
			"and in a container pass in /dev/infiniband", device, err)
	}
	return fmt.Errorf("cannot open %s: %w; see the kernel log (dmesg)", device, err)
}

// explainRefusal words a failure to create the QP or the flow, which is where a
// device that cannot sniff says so.
func (s *sniffer) explainRefusal(what string, err error) error {
	switch {
	case errors.Is(err, unix.EPERM):
		return fmt.Errorf("%s: creating %s needs CAP_NET_RAW; run as root, or grant it with "+
			"\"setcap cap_net_raw,cap_ipc_lock+ep\" on this program", s.info.Name, what)
	case errors.Is(err, unix.EOPNOTSUPP), errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EINVAL):
		return fmt.Errorf("%s %w: it refused %s (%w)", s.info.Name, ErrCannotSniff, what, err)
	case errors.Is(err, unix.EBUSY), errors.Is(err, unix.EEXIST), errors.Is(err, unix.ENOSPC):
		return fmt.Errorf("%s has no room for %s (%w); stop any other sniffer on it, such as tcpdump or ibdump", s.info.Name, what, err)
	}
	return s.explain("create "+what, err)
}

// explain words the failure of a step. Queues are locked in memory as the ring
// is, so any step can run into the limit.
func (s *sniffer) explain(step string, err error) error {
	var limit unix.Rlimit
	if errors.Is(err, unix.ENOMEM) && unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit) == nil && limit.Cur != unix.RLIM_INFINITY {
		return fmt.Errorf("%s: cannot %s: %w; the locked-memory limit is %d KiB, so raise it (ulimit -l unlimited), "+
			"grant CAP_IPC_LOCK, or choose a smaller --buffer", s.info.Name, step, err, limit.Cur>>10)
	}
	if errors.Is(err, unix.ENOMEM) {
		return fmt.Errorf("%s: cannot %s: %w; choose a smaller --buffer", s.info.Name, step, err)
	}
	return fmt.Errorf("%s: cannot %s: %w; see the kernel log (dmesg)", s.info.Name, step, err)
}

// explainStatus words a failed completion, after which the QP receives no more.
func (s *sniffer) explainStatus(status uint32) error {
	if status == statusLengthError {
		return errOversize
	}
	return fmt.Errorf("%s: the sniffer QP stopped with %q (status %d); see the kernel log (dmesg), and start again",
		s.info.Name, goString(call(s.statusString, uintptr(status))), status)
}
