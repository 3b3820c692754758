package tui_test

import (
	"context"
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/analyzer"
	"github.com/ibdump-analyze/ibdump-analyze/tui"
)

// The viewer opens at once, and fills in while the file is read. It needs a terminal.
func Example() {
	ctx, stopReading := context.WithCancel(context.Background())
	defer stopReading()
	files, err := analyzer.Open(ctx, []string{"../testdata/pcaps/rnr-exceeded/client.pcap"}, analyzer.Options{})
	if err == nil {
		err = tui.Run(ctx, files, tui.Options{Color: true})
	}
	if err != nil {
		fmt.Println(err)
	}
}
