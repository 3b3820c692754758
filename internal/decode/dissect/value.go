package dissect

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strconv"

	"github.com/ibdump-analyze/ibdump-analyze/internal/words"
	"github.com/ibdump-analyze/ibdump-analyze/layers/ib"
)

// Value is what a field holds. The zero value is none.
type Value struct {
	form   form
	number uint64
	text   string // with a number, its meaning
}

type form uint8

const (
	formText form = iota
	formDecimal
	formHex
	formWide // 64 bits, more than a JSON number holds
	formFlag
	formBytes // text is their hex; number is how many zeros followed
)

// String gives the value in words that are safe to print, such as "RC SEND Only (0x4)".
func (v Value) String() string {
	var number string
	switch v.form {
	case formText:
		return v.text
	case formFlag:
		return [...]string{"no", "yes"}[v.number]
	case formBytes:
		return bytesInWords(v.text, v.number)
	case formDecimal:
		number = strconv.FormatUint(v.number, 10)
	case formHex:
		number = "0x" + strconv.FormatUint(v.number, 16)
	case formWide:
		number = fmt.Sprintf("0x%016x", v.number)
	}
	if v.text == "" {
		return number
	}
	return v.text + " (" + number + ")"
}

func bytesInWords(digits string, zeros uint64) string {
	switch {
	case digits == "" && zeros == 0:
		return "none"
	case digits == "":
		return words.Count(zeros, "zero byte")
	case zeros == 0:
		return digits
	}
	return digits + ", then " + words.Count(zeros, "zero byte")
}

type narrow interface {
	~uint8 | ~uint16 | ~uint32
}

func dec[T narrow | int](n T) Value { return Value{form: formDecimal, number: uint64(n)} }
func hexa[T narrow](n T) Value      { return Value{form: formHex, number: uint64(n)} }
func wide[T ~uint64](n T) Value     { return Value{form: formWide, number: uint64(n)} }
func text(s string) Value           { return Value{text: words.Safe(s)} }
func str(s fmt.Stringer) Value      { return Value{text: s.String()} }

func flag(set bool) Value {
	if set {
		return Value{form: formFlag, number: 1}
	}
	return Value{form: formFlag}
}

// code is a number that has a name.
func code[T interface {
	narrow
	fmt.Stringer
}](n T) Value {
	return dec(n).means(n.String())
}

func (v Value) means(meaning string) Value {
	v.text = meaning
	return v
}

// raw is bytes that have no structure. Fields of a fixed size are mostly zeros at the end.
func raw(b []byte) Value {
	used := bytes.TrimRight(b, "\x00")
	return Value{form: formBytes, text: hex.EncodeToString(used), number: uint64(len(b) - len(used))}
}

func timeout(t ib.Timeout) Value { return dec(t).means(words.Duration(t.Duration())) }

func ackTimeout(t ib.Timeout) Value {
	if t == 0 {
		return dec(t).means("never")
	}
	return timeout(t)
}

func rnrRetries(n uint8) Value {
	const forever = 7
	if n == forever {
		return dec(n).means("for ever")
	}
	return dec(n)
}
