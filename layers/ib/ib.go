// Package ib holds the values that the InfiniBand and RoCE layers share:
// sequence numbers, addresses, keys, and the codes for sizes, rates and timers.
//
// A code keeps its wire value, even one that the protocol does not define, and
// offers its meaning through a method.
package ib

import "fmt"

// LengthError is what every layer returns when it is given too few bytes.
type LengthError struct {
	Layer      string // such as "cm: REQ"
	Need, Have int
}

// Error names the layer and both lengths.
func (e *LengthError) Error() string {
	return fmt.Sprintf("%s needs %d bytes, have %d", e.Layer, e.Need, e.Have)
}
