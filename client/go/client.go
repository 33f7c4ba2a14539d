// Package tensord is a client for tensord, a daemon that serves tensor operations.
//
//	client, err := tensord.Dial(ctx, "unix:/run/tensord/tensord.sock")
//	...
//	product, err := client.Matmul(ctx, tensord.New(a, 2, 3), tensord.New(b, 3, 2))
//
// When a call's context ends, the daemon stops its work. Elements are passed as they lie in memory, so the
// package needs a little-endian machine.
package tensord

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

const (
	defaultAddress = "127.0.0.1:7654"
	retryPause     = 50 * time.Millisecond
	maxRepeats     = 2 // the request may be what brings the daemon down
)

// A Dialer has the settings of a client.
type Dialer struct {
	// Token defaults to TENSORD_TOKEN.
	Token string
	// Reconnect is how long a call tries to open a lost connection again. With 0 it stays lost.
	Reconnect time.Duration
}

// A Client is a connection to a daemon. Goroutines may share it, and their calls are in flight together.
type Client struct {
	Ops[*Tensor]

	address string
	dialer  Dialer
	conn    atomic.Pointer[conn]
	dialing chan struct{} // held by the one call that reconnects
	life    context.Context
	endLife context.CancelFunc
}

// Dial connects with the default settings.
func Dial(ctx context.Context, address string) (*Client, error) { return Dialer{}.Dial(ctx, address) }

// Dial connects to unix:PATH or HOST:PORT. An empty address is TENSORD_ADDRESS, or else 127.0.0.1:7654.
func (d Dialer) Dial(ctx context.Context, address string) (*Client, error) {
	if address == "" {
		address = os.Getenv("TENSORD_ADDRESS")
	}
	if address == "" {
		address = defaultAddress
	}
	if d.Token == "" {
		d.Token = os.Getenv("TENSORD_TOKEN")
	}
	c := &Client{address: address, dialer: d, dialing: make(chan struct{}, 1)}
	c.Ops = Ops[*Tensor]{client: c, convert: toTensor}
	first, err := c.greet(ctx)
	if err != nil {
		return nil, err
	}
	c.conn.Store(first)
	c.life, c.endLife = context.WithCancel(context.Background())
	return c, nil
}

// Close cancels the unanswered requests, and has the daemon free the private names.
func (c *Client) Close() error {
	c.endLife()
	c.conn.Load().close()
	return nil
}

// Ping waits for an answer from the daemon.
func (c *Client) Ping(ctx context.Context) error { return c.Request(ctx, "ping", nil, nil) }

// Request calls any method of the protocol, and decodes its result into what result points to, unless that is
// nil. Tensors and handles may stand anywhere in the body.
func (c *Client) Request(ctx context.Context, method string, body, result any) error {
	var raw msgpack.RawMessage // a reply may come after ctx has ended, when result is the caller's again
	_, err := c.do(ctx, request{method: method, body: body, result: &raw, repeatable: queries[method]})
	if err != nil || result == nil {
		return err
	}
	return msgpack.Unmarshal(raw, result)
}

var queries = map[string]bool{
	"ping": true, "info": true, "stats": true, "ops": true, "list": true, "describe": true,
}

type request struct {
	method     string
	body       any
	result     any
	repeatable bool // it changes no name
}

// do gives the connection that answered.
func (c *Client) do(ctx context.Context, r request) (*conn, error) {
	var giveUp time.Time
	for repeats := 0; ; {
		call, err := c.start(ctx, r)
		if err != nil {
			return nil, err
		}
		if err = call.wait(ctx); err == nil || !r.repeatable || c.dialer.Reconnect <= 0 {
			return call.conn, err
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(c.dialer.Reconnect)
		}
		switch {
		case errors.Is(err, ErrConnectionFailed) && repeats < maxRepeats:
			repeats++
		case errors.Is(err, ErrShuttingDown) && time.Now().Before(giveUp):
			pause(ctx)
		default:
			return nil, err
		}
	}
}

func (c *Client) start(ctx context.Context, r request) (*exchange, error) {
	current := c.conn.Load()
	if c.dialer.Reconnect > 0 && isClosed(current.ended) {
		var err error
		if current, err = c.reconnect(ctx); err != nil {
			return nil, err
		}
	}
	return current.send(ctx, r.method, r.body, r.result)
}

func (c *Client) reconnect(ctx context.Context) (*conn, error) {
	patience, stop := context.WithTimeout(ctx, c.dialer.Reconnect)
	defer stop()
	go func() {
		select {
		case <-c.life.Done():
			stop()
		case <-patience.Done():
		}
	}()
	var last error = failure(ErrConnectionFailed, "%s did not answer within %s", c.address, c.dialer.Reconnect)
	for patience.Err() == nil && c.life.Err() == nil {
		current, err := c.redial(patience)
		var fault *Error
		if patience.Err() != nil && err != nil {
			break
		} else if !errors.As(err, &fault) || !fault.Retryable {
			return current, err
		}
		last = err
		pause(patience)
	}
	switch {
	case c.life.Err() != nil:
		return nil, closedError(c.address)
	case ctx.Err() != nil:
		return nil, contextError(ctx)
	}
	return nil, last
}

// redial makes one try, unless another call has succeeded meanwhile.
func (c *Client) redial(ctx context.Context) (*conn, error) {
	select {
	case c.dialing <- struct{}{}:
		defer func() { <-c.dialing }()
	case <-ctx.Done():
		return nil, contextError(ctx)
	}
	if current := c.conn.Load(); !isClosed(current.ended) {
		return current, nil
	}
	fresh, err := c.greet(ctx)
	if err != nil {
		return nil, err
	}
	if c.conn.Store(fresh); c.life.Err() != nil { // Close may have seen only the old one
		fresh.close()
	}
	return fresh, nil
}

// greet opens a connection, and makes sure that a daemon serves it.
func (c *Client) greet(ctx context.Context) (*conn, error) {
	fresh, err := open(ctx, c.address)
	if err != nil {
		return nil, err
	}
	body := map[string]any{}
	if c.dialer.Token != "" {
		body["token"] = c.dialer.Token
	}
	hello, err := fresh.send(ctx, "hello", body, nil)
	if err == nil {
		err = hello.wait(ctx)
	}
	if err != nil {
		fresh.close()
		return nil, err
	}
	return fresh, nil
}

func pause(ctx context.Context) {
	select {
	case <-time.After(retryPause):
	case <-ctx.Done():
	}
}
