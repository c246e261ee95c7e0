//go:build cgo

package main

// __attribute__((noipa)) long c_add(long a, long b) { return a + b; }
import "C"

func callC() {
	sink += int(C.c_add(20, 22))
}
