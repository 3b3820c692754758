package ib_test

import (
	"fmt"

	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// PSNs wrap, so they are compared by their methods.
func ExamplePSN() {
	last := ib.PSN(0xFFFFFF)
	next := last.Add(2)
	fmt.Println(next, next.Sub(last), last.Before(next))
	// Output: 0x1 2 true
}

func ExampleTimeout_Duration() {
	fmt.Println(ib.Timeout(14).Duration())
	// Output: 67.108864ms
}
