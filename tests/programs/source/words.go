// Variables with known values.
package main

type order struct {
	count int
	item  string
}

var total int

func double(number int) int {
	total += number
	return number * 2
}

//go:noinline
func place(customer string, details *order) int {
	price := double(details.count)
	total += price + len(customer)
	return price
}

func main() {
	place("alice", &order{3, "tea"})
	place("bob", &order{4, "rice"})
}
