// scripts/check-clients runs this on the installed package, and names the daemon and a model that doubles x.
package tensord_test

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"syscall"
	"testing"
	"time"

	"tensord"
)

var ctx = context.Background()

type daemon struct {
	address string
	process *exec.Cmd
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startDaemon(t *testing.T) *daemon {
	probe := must(net.Listen("tcp", "127.0.0.1:0"))
	probe.Close()
	d := &daemon{address: probe.Addr().String()}
	d.start()
	t.Cleanup(func() { d.stop(syscall.SIGTERM) })
	return d
}

func (d *daemon) start() {
	d.process = exec.Command(os.Getenv("CHECK_DAEMON"), "--listen", d.address, "--workers", "2")
	d.process.Env = []string{}
	must(0, d.process.Start())
}

func (d *daemon) stop(signal os.Signal) {
	_ = d.process.Process.Signal(signal)
	_ = d.process.Wait()
}

func (d *daemon) dial(t *testing.T, reconnect time.Duration) *tensord.Client {
	for giveUp := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		client, err := tensord.Dialer{Reconnect: reconnect}.Dial(ctx, d.address)
		if err == nil {
			t.Cleanup(func() { client.Close() })
			return client
		} else if time.Now().After(giveUp) {
			t.Fatal(err)
		}
	}
}

func holds[E tensord.Element](t *testing.T, tensor *tensord.Tensor, want ...E) {
	t.Helper()
	if got := must(tensord.Values[E](tensor)); !reflect.DeepEqual(got, append([]E{}, want...)) {
		t.Errorf("got %v, not %v", got, want)
	}
}

func is(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, not %v", err, want)
	}
}

func failed[T any](_ T, err error) error { return err }

// background gives a call the time to be sent.
func background(call func() error) chan error {
	outcome := make(chan error, 1)
	go func() { outcome <- call() }()
	time.Sleep(200 * time.Millisecond)
	return outcome
}

func endless(client *tensord.Client) *tensord.Model {
	body := map[string]any{
		"inputs":  []string{"s"},
		"nodes":   []tensord.Node{{Op: "neg", Inputs: []any{"s"}, Outputs: []string{"t"}}},
		"outputs": []string{"t"},
	}
	config := map[string]any{"cond": body, "body": body}
	loop := tensord.Node{Op: "while", Inputs: []any{"x"}, Config: config, Outputs: []string{"y"}}
	return must(client.Prepare(ctx, "/endless", tensord.Graph{Nodes: []tensord.Node{loop}, Outputs: loop.Outputs}))
}

func TestOps(t *testing.T) {
	client := startDaemon(t).dial(t, 0)
	a := tensord.New([]float32{1, 2, 3, 4}, 2, 2)
	holds[float32](t, must(client.Matmul(ctx, a, a)), 7, 10, 15, 22)
	holds[float32](t, must(client.ReduceSum(ctx, a, tensord.WithAxes(0))), 4, 6)
	holds[float64](t, must(client.LayerNorm(ctx, []int{1, 1}, nil, []int{3, 4})), 3, 4)
	holds(t, must(client.Conj(ctx, tensord.Scalar(1+2i))), 1-2i)
	holds[bool](t, must(client.Not(ctx, tensord.New([]bool(nil)))))
	_, indices, err := client.TopK(ctx, tensord.New([]int8{1, 9, 5}), 2)
	holds[int64](t, must(indices, err), 1, 2)
	is(t, failed(tensord.Values[int32](a)), tensord.ErrDtypeMismatch)
	var fault *tensord.Error
	_, err = client.Add(ctx, a, []int{1, 2, 3})
	if !errors.As(err, &fault) || fault.Code != tensord.ErrShapeMismatch || fault.Op != "add" {
		t.Errorf("got %v", err)
	}
}

func TestNamesAndModels(t *testing.T) {
	d := startDaemon(t)
	client := d.dial(t, 0)
	x := must(client.Put(ctx, "x", tensord.New([]float32{1, 2}), tensord.TTL(time.Hour)))
	y := must(client.Store("y").Add(ctx, x, 1))
	model := must(client.Load(ctx, "double", must(os.ReadFile(os.Getenv("CHECK_MODEL")))))
	holds[float32](t, must(model.Run(ctx, tensord.Inputs{"x": y}))["y"], 4, 6)
	is(t, failed(d.dial(t, 0).Neg(ctx, x)), tensord.ErrStaleHandle)
	if !must(y.Drop(ctx)) || len(must(client.List(ctx, "")).Tensors) != 1 || model.Inputs[0].Shape[0] != "n" {
		t.Error("the names or the signature are wrong")
	}
}

func TestPipelining(t *testing.T) {
	client := startDaemon(t).dial(t, 0)
	must(client.Put(ctx, "count", 0))
	var group sync.WaitGroup
	for i := 0; i < 2000; i++ {
		step := client.Store("count").Start(ctx, "add", []tensord.Operand{tensord.Ref("count"), 1})
		group.Add(1)
		go func(i int) {
			defer group.Done()
			must(step.Wait())
			holds(t, must(client.Neg(ctx, i)), -float64(i))
		}(i)
	}
	large := must(client.Iota(ctx, []int{25_000_000}, tensord.WithDtype(tensord.Int32)))
	holds[int32](t, must(client.ReduceMax(ctx, large)), 24_999_999)
	group.Wait()
	holds[float64](t, must(client.Get(ctx, "count")), 2000)
}

func TestContextsAndCloseStopTheWork(t *testing.T) {
	d := startDaemon(t)
	client, other := d.dial(t, 0), d.dial(t, 0)
	loop, inputs := endless(client), tensord.Inputs{"x": 1}
	short, stop := context.WithTimeout(ctx, 20*time.Millisecond)
	defer stop()
	is(t, failed(loop.Run(short, inputs)), context.DeadlineExceeded)

	cancellable, cancel := context.WithCancel(ctx)
	running := background(func() error { return failed(client.Store("/turn").Run(cancellable, loop, inputs)) })
	cancel()
	is(t, <-running, context.Canceled)
	must(other.Put(ctx, "/turn", 1)) // it waits for as long as the loop runs

	running = background(func() error { return failed(client.Store("/turn").Run(ctx, loop, inputs)) })
	client.Close()
	is(t, <-running, net.ErrClosed)
	must(other.Put(ctx, "/turn", 1))
}

func TestReconnectingRepeatsOnlyWhatChangesNoName(t *testing.T) {
	d := startDaemon(t)
	plain, client := d.dial(t, 0), d.dial(t, 30*time.Second)
	x := must(client.Put(ctx, "x", 1))
	loop, inputs := endless(client), tensord.Inputs{"x": 1}
	read := background(func() error { return failed(loop.Run(ctx, inputs)) })
	write := background(func() error { return failed(client.Store("y").Run(ctx, loop, inputs)) })
	d.stop(syscall.SIGKILL)
	is(t, <-write, tensord.ErrConnectionFailed)
	time.Sleep(200 * time.Millisecond) // the server follows its supervisor
	d.start()
	is(t, <-read, tensord.ErrNotFound)
	must(client.Put(ctx, "x", 2))
	is(t, failed(x.Get(ctx)), tensord.ErrStaleHandle)
	is(t, plain.Ping(ctx), tensord.ErrConnectionFailed)
}
