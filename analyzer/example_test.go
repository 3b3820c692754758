package analyzer_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

func ExampleReadFiles() {
	report, err := analyzer.ReadFiles(context.Background(), []string{"../testdata/pcaps/rnr-exceeded/client.pcap"}, analyzer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Findings {
		c := report.Connection(f.Connections[0])
		fmt.Printf("%s[%s]: the connection to %v %s\n", f.Severity, f.Check, c.Server, c.Verdict)
		fmt.Println(f.Symptom)
	}
	// Output:
	// error[receiver-not-ready]: the connection to 192.0.2.2:7471 failed
	// the sender saw IBV_WC_RNR_RETRY_EXC_ERR (13) "RNR retry counter exceeded"
}

// An Analyzer takes frames from any source, and can be asked for a report between any two.
func ExampleAnalyzer() {
	reader, err := capture.Open("../testdata/pcaps/rnr-exceeded/client.pcap")
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()

	a := analyzer.New(analyzer.Options{})
	var verdict analyzer.Verdict
	for {
		frame, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			fmt.Println(err)
			return
		}
		a.Add(frame)
		if now := a.Report().Connections; len(now) > 0 && now[0].Verdict != verdict {
			verdict = now[0].Verdict
			fmt.Println(verdict)
		}
	}
	// Output:
	// unknown
	// healthy
	// unknown
	// stalled
	// failed
}

func ExampleEndpoint_String() {
	fmt.Println(analyzer.Endpoint{Address: "fe80::1", QP: 0x11, Port: 4420})
	fmt.Println(analyzer.Endpoint{Address: "LID 7", QP: 0x11, Port: 4420})
	fmt.Println(analyzer.Endpoint{Address: "LID 7", QP: 0x11})
	// Output:
	// [fe80::1]:4420
	// LID 7 port 4420
	// LID 7 QP 0x11
}
