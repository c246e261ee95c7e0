// Go functions of each kind, called a known number of times.
package main

type counter struct{ total int }

type reader interface{ read() int }

var sink int

//go:noinline
func greet(name string, times int) string {
	sink += times
	return name[1:]
}

//go:noinline
func (c *counter) add(amount int) int {
	c.total += amount
	return c.total
}

// Called through an interface, this goes through a wrapper that the compiler writes.
//
//go:noinline
func (c counter) read() int {
	return c.total
}

//go:noinline
func larger[T int | string](a, b T) T {
	if a > b {
		return a
	}
	return b
}

// Its name looks like the cold part of a C function.
//
//go:noinline
func cold() {
	sink++
}

// Each frame is large, so the stack has to grow several times on the way down.
//
//go:noinline
func descend(depth int) int {
	var frame [512]int
	frame[depth] = depth
	if depth > 1 {
		frame[0] = descend(depth - 1)
	}
	return frame[sink%2]
}

var indirect reader = &counter{}
var largerInt func(int, int) int = larger[int]

func main() {
	var c counter
	greet("world", 2)
	greet("go", 1)
	c.add(40)
	c.add(2)
	sink += indirect.read() + c.read() + larger(1, 2) + largerInt(3, 4) + len(larger("a", "b"))
	cold()
	descend(100)
	callC()
}
