// Goroutines that take turns on threads, and grow their stacks, in the middle of calls.
package main

import (
	"runtime"
	"sync"
)

//go:noinline
func descend(id, depth int) int {
	var padding [1024]int
	padding[depth] = id
	runtime.Gosched()
	if depth > 0 {
		descend(id, depth-1)
	}
	return padding[depth]
}

func main() {
	var group sync.WaitGroup
	for id := 1; id <= 20; id++ {
		group.Add(1)
		go func(id int) {
			defer group.Done()
			descend(id, 9)
		}(id)
	}
	group.Wait()
}
