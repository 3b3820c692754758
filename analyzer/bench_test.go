package analyzer_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/internal/test/synth"
)

// BenchmarkReadFiles takes each shape of traffic from a warm file to a report.
func BenchmarkReadFiles(b *testing.B) {
	const packets = 700_000
	for _, shape := range synth.Shapes() {
		b.Run(shape.Name, func(b *testing.B) {
			name := filepath.Join(b.TempDir(), "capture.pcap")
			file, err := os.Create(name)
			if err != nil {
				b.Fatal(err)
			}
			if err := synth.Write(file, shape.Name, packets); err != nil {
				b.Fatal(err)
			}
			if err := file.Close(); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				if _, err := analyzer.ReadFiles(b.Context(), []string{name}, analyzer.Options{}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*packets), "ns/packet")
		})
	}
}
