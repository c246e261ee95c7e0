// Recurses in fresh goroutines, whose stacks have to grow several times on the way down.
package main

import "sync"

const goroutines, depth = 4, 200

//go:noinline
func descend(n int) int {
	var ballast [64]int
	ballast[n%64] = 1
	if n == 1 {
		return bottom()
	}
	return descend(n-1) + ballast[n%64]
}

//go:noinline
func bottom() int {
	return 1
}

// With a frame this large, the stack check takes more instructions.
//
//go:noinline
func wide(n int) int {
	var ballast [2048]int
	ballast[n] = n
	return ballast[n] + bottom()
}

//go:noinline
func recovering(n int) (result int) {
	defer func() {
		if recover() != nil {
			result = -n
		}
	}()
	if n%2 == 0 {
		panic("even")
	}
	return n
}

func main() {
	var group sync.WaitGroup
	var sums [goroutines]int
	for i := range sums {
		group.Add(2)
		go func(i int) {
			defer group.Done()
			sums[i] = descend(depth) + recovering(i+1)
		}(i)
		go func(i int) {
			defer group.Done()
			wide(i)
		}(i)
	}
	group.Wait()
	println(sums[0], sums[1], sums[2], sums[3])
}
