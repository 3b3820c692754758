package analyzer_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/internal/test/testenv"
)

func TestRateAgreesWithPerftest(t *testing.T) {
	folder := filepath.Join(filepath.Dir(filepath.Dir(testenv.Pcaps(t)[0])), "ok-perftest-rate")
	outcome, err := os.ReadFile(filepath.Join(folder, "outcome.txt"))
	if err != nil {
		t.Fatal(err)
	}
	gigabits, err := strconv.ParseFloat(string(regexp.MustCompile(`BW average\[Gb/sec\].*\n\s*\d+\s+\d+\s+\S+\s+(\S+)`).FindSubmatch(outcome)[1]), 64)
	if err != nil {
		t.Fatal(err)
	}
	all, dice := recording(testenv.Frames(t, filepath.Join(folder, "mirror.pcap"))), diceFor(t)
	near(t, "whole", all.analyzed().Total().Rate, gigabits*1e9/8, 0.05)
	for range 20 {
		for _, run := range []int{1, 4, 20} {
			near(t, "a tenth, in runs of "+strconv.Itoa(run), all.tenth(dice, run).analyzed().Total().Rate, gigabits*1e9/8, 0.05)
		}
	}
}
