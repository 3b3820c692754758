package capture_test

import (
	"errors"
	"fmt"
	"io"
	"log"

	"github.com/ibdump-analyze/ibdump-analyze/capture"
)

func Example() {
	r, err := capture.Open("../testdata/pcaps/ok-write/client.pcap")
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()

	frames, bytes := 0, 0
	for {
		frame, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			fmt.Println(err)
			return
		}
		frames++
		bytes += frame.Length
	}
	info := r.Info()
	for _, damage := range info.Damage {
		fmt.Println("warning:", damage)
	}
	fmt.Printf("%s: %d frames, %d bytes\n", info.Format, frames, bytes)
	// Output: pcap: 95 frames, 86958 bytes
}
