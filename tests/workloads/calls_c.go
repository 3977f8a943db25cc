// Sleeps in C for the given number of microseconds.
package main

// #include <unistd.h>
// __attribute__((noinline)) void wait_in_c(int microseconds) { usleep(microseconds); __asm__(""); }
import "C"

import (
	"fmt"
	"os"
	"strconv"
)

//go:noinline
func askLibrary(microseconds int) {
	C.wait_in_c(C.int(microseconds))
}

func main() {
	microseconds, _ := strconv.Atoi(os.Args[1])
	fmt.Println("calling")
	askLibrary(microseconds)
}
