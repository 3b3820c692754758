package analyzer_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/dialogue"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/storagetest"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func storageRun(t *testing.T, name string) (*analyzer.Report, string) {
	t.Helper()
	file := filepath.Join("..", "testdata", "pcaps", name, "client.pcap")
	r, err := analyzer.ReadFiles(t.Context(), []string{file}, analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r, file
}

func commandNamed(r *analyzer.Report, name string) (found analyzer.CommandStats) {
	for _, c := range r.Stats().Commands {
		if strings.EqualFold(c.Name, name) {
			found = c
		}
	}
	return found
}

// The guest timed each system call, which holds the command. Attaching a disk reads from it too.
func TestCommandsAgreeWithTheGuests(t *testing.T) {
	for _, p := range storagetest.Protocols {
		for _, state := range []string{"fine", "slow-disk", "loss"} {
			r, file := storageRun(t, p.Key+"-"+state)
			outcome, err := os.ReadFile(filepath.Join(filepath.Dir(file), "outcome.txt"))
			if err != nil {
				t.Fatal(err)
			}
			var calls []time.Duration
			for _, m := range regexp.MustCompile(`(?m)^write 2048 bytes: (\d+) us`).FindAllSubmatch(outcome, -1) {
				us, _ := strconv.Atoi(string(m[1]))
				calls = append(calls, time.Duration(us)*time.Microsecond)
			}
			got, longest := commandNamed(r, "write"), slices.Max(calls)
			if int(got.Answered) != len(calls) || int(got.Bytes) != 2048*len(calls) || got.Unanswered+got.Unknown+got.Failed > 0 || got.Max > longest {
				t.Errorf("%s: the guest made %d writes, the longest in %v; got %+v", file, len(calls), longest, got)
			}
			if state == "slow-disk" && (got.Max < longest-longest/20 || got.Server < 20*(got.Network+got.Client)) {
				t.Errorf("%s: the disk held a write for %v; got %+v", file, longest, got)
			}
		}
	}
}

func TestCommandsAgreeWithTshark(t *testing.T) {
	tshark := testenv.Program(t, "tshark")
	for _, tt := range []struct{ run, name, filter, field string }{
		{"nvme-slow-disk", "Read", "nvme.cmd.opc == 2 && nvme.cmd.slba", "nvme.cmd.cid"},
		{"nfs-slow-disk", "WRITE", "nfs.main_opcode == 38 && rpc.msgtyp == 1", "rpc.time"},
		{"iser-slow-disk", "WRITE", "iscsi.opcode == 1 && scsi_sbc.opcode == 0x2a", "iscsi.initiatortasktag"},
		{"smb-slow-disk", "WRITE", "smb2.cmd == 9 && smb2.flags.response == 1", "smb2.time"},
	} {
		r, file := storageRun(t, tt.run)
		out, err := exec.Command(tshark, "-o", "tcp.try_heuristic_first:true", "-r", file, "-Y", tt.filter, "-T", "fields", "-e", tt.field).Output()
		if err != nil {
			t.Fatal(err)
		}
		var longest time.Duration
		values, got := strings.Fields(string(out)), commandNamed(r, tt.name)
		for _, v := range values {
			if d, err := time.ParseDuration(v + "s"); err == nil && strings.HasSuffix(tt.field, "time") {
				longest = max(longest, d)
			}
		}
		// tshark times from a command's last packet, and we from its first.
		if int(got.Answered) != len(values) || longest > 0 && (got.Max < longest || got.Max > longest+longest/100) {
			t.Errorf("%s: tshark has %d, the longest in %v; got %+v", tt.run, len(values), longest, got)
		}
	}
}

func TestEventsNameCommands(t *testing.T) {
	for run, wanted := range map[string][]string{
		"nvme-fine": {"SEND Only (NVMe Read, 4 blocks, CID ", "WRITE First (for NVMe Read, CID ", "(NVMe Read reply, CID "},
		"smb-fine":  {"(SMB WRITE, 2,048 bytes, message ", "(SMB IOCTL reply, message "},
	} {
		r, _ := storageRun(t, run)
		err := r.Replay(t.Context(), nil, func(e *analyzer.Event, _ *capture.Frame) bool {
			wanted = slices.DeleteFunc(wanted, func(text string) bool { return strings.Contains(e.Name, text) })
			return true
		})
		if err != nil || len(wanted) > 0 {
			t.Errorf("%s: no event has %q; %v", run, wanted, err)
		}
	}
}

func TestServiceSettlesTheProtocol(t *testing.T) {
	w := dialogue.New(dialogue.RoCEv2)
	c, s := w.Pair(w.Host(1), w.Host(2))
	s.Ack(c.SendBytes(storagetest.NVMeCommand(0x18, 1, 0)))
	for service, want := range map[string]string{"": "", "nfs": "", "nvme": "NVMe-oF"} {
		a := analyzer.New(analyzer.Options{Service: service})
		for _, f := range w.Frames() {
			a.Add(f)
		}
		if got := a.Report().Connections[0].Service; got != want {
			t.Errorf("with %q: got %q, want %q", service, got, want)
		}
	}
}
