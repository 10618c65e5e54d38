// SPDX-License-Identifier: GPL-2.0

// Short calls in a goroutine. The true chains come from Go's own tables.
package main

import (
	"runtime"
	"syscall"
	"unsafe"
)

// As in lib/truth.h.
const (
	truthFD     = 100
	withoutCall = 1
)

type truth struct {
	start, end, flags, nr uintptr
	callers               [1020]uintptr
}

var (
	noted truth
	sink  uint64
)

//go:noinline
func noteChain() {
	var own [1]uintptr

	runtime.Callers(2, own[:])
	noted.start = runtime.FuncForPC(own[0]).Entry()
	for noted.end = own[0]; runtime.FuncForPC(noted.end).Entry() == noted.start; {
		noted.end++
	}
	// The runtime plants a goroutine's last return address.
	noted.flags = withoutCall
	noted.nr = uintptr(runtime.Callers(3, noted.callers[:]))
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&noted)), unsafe.Sizeof(noted))
	if _, err := syscall.Write(truthFD, bytes); err != nil {
		panic(err)
	}
}

//go:noinline
func inner(first bool, value uint64) uint64 {
	if first {
		noteChain()
	}
	return value*6364136223846793005 + 1
}

//go:noinline
func outer(first bool, value uint64) uint64 {
	if first {
		noteChain()
	}
	return inner(first, value) ^ value>>7
}

//go:noinline
func work() {
	noteChain()
	for first := true; ; first = false {
		sink = outer(first, sink)
	}
}

func main() {
	go work()
	select {}
}
