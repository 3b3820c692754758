package main

import "testing"

func TestByteSize(t *testing.T) {
	for text, want := range map[string]string{
		"64M": "64M", "1024k": "1M", "4GiB": "4G", "2TB": "2T", "1536K": "1536K",
		"100": "", "0M": "", "M": "", "1.5G": "", "-1M": "", "1MM": "", "99999999T": "", "": "",
	} {
		var size byteSize
		if err := size.Set(text); (err != nil) != (want == "") || err == nil && size.String() != want {
			t.Errorf("%q gave %s and error %v, want %q", text, &size, err, want)
		}
	}
}
