// Each test waits in one way, for WAIT. Our own tests find a line by its comment.
package shop

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"
)

var wait, _ = time.ParseDuration(os.Getenv("WAIT"))

func must(t *testing.T, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

func TestSleep(t *testing.T) {
	go time.Sleep(time.Hour)
	time.Sleep(wait) // sleep
}

func TestSelect(t *testing.T) {
	never := make(chan int)
	select { // select
	case <-never:
	case <-time.After(wait):
	}
}

func TestContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	done := make(chan int)
	go func() {
		<-ctx.Done() // context
		close(done)
	}()
	<-done
}

func slowHandler(http.ResponseWriter, *http.Request) {
	time.Sleep(wait) // handler
}

func TestHandler(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(slowHandler))
	defer server.Close()
	_, err := http.Get(server.URL)
	must(t, err)
}

func TestDeadline(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	listener.SetDeadline(time.Now().Add(wait))
	done := make(chan int)
	go func() {
		listener.Accept() // deadline
		close(done)
	}()
	<-done
}

// Of two goroutines that read pipes, one is answered by another process.
func TestReply(t *testing.T) {
	silent, keep, err := os.Pipe()
	must(t, err)
	defer keep.Close()
	go silent.Read(make([]byte, 1))

	child := exec.Command("sleep", os.Getenv("WAIT"))
	output, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	done := make(chan int)
	go func() {
		output.Read(make([]byte, 1)) // reply
		close(done)
	}()
	<-done
	child.Wait()
}

func TestHang(t *testing.T) {
	if os.Getenv("HANG") == "" {
		t.Skip()
	}
	var ledger sync.Mutex
	var workers sync.WaitGroup
	ledger.Lock()
	workers.Add(3)
	for i := 0; i < 3; i++ {
		go func() {
			ledger.Lock() // lock
			workers.Done()
		}()
	}
	os.WriteFile(os.Getenv("HANG"), nil, 0o600)
	workers.Wait() // hang
}
