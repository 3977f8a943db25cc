// Blocks in syscall.Read for the given duration, under a function that is inlined and one that is
// not, and prints how long that took as the C workloads do.
package main

import (
	"fmt"
	"os"
	"syscall"
	"time"
)

//go:noinline
func fetch(fd int) {
	var buffer [1]byte
	syscall.Read(fd, buffer[:])
}

func request(fd int) {
	fetch(fd)
}

func main() {
	var ends [2]int
	length, _ := time.ParseDuration(os.Args[1])
	syscall.Pipe(ends[:])
	time.AfterFunc(length, func() { syscall.Close(ends[1]) })
	start := time.Now()
	request(ends[0])
	waited := time.Since(start).Nanoseconds()
	fmt.Println("main.fetch", 0, 1, waited, waited)
}
