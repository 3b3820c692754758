package outfile

import (
	"os"
	"strconv"
)

// Packets hold the contents of memory, so their files are for one user.
const privateMode = 0o600

// OpenPrivate opens a file for writing under its final name, with more flags as
// for os.OpenFile. Only its owner may read it, whatever its mode was before. Under
// sudo the owner is the user who called sudo.
func OpenPrivate(name string, flags int) (*os.File, error) {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags, privateMode)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		// Some file systems have no modes or owners, and NFS may deny root the change.
		_ = file.Chmod(privateMode)
		if uid, gid, ok := sudoCaller(); ok {
			_ = file.Chown(uid, gid)
		}
	}
	return file, nil
}

func sudoCaller() (uid, gid int, ok bool) {
	uid, uidErr := strconv.Atoi(os.Getenv("SUDO_UID"))
	gid, gidErr := strconv.Atoi(os.Getenv("SUDO_GID"))
	return uid, gid, os.Geteuid() == 0 && uidErr == nil && gidErr == nil
}
