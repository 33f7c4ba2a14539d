package tensord

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

const (
	readBufferBytes = 64 << 10
	keptBufferBytes = 1 << 20
	partingTime     = 100 * time.Millisecond // for the cancels that Close sends
)

// A conn is one socket with any number of requests in flight.
type conn struct {
	address string
	socket  net.Conn
	lastID  atomic.Uint32
	turn    chan *outbox // holding the one outbox is the right to write

	mutex    sync.Mutex
	inFlight map[uint32]*exchange
	failure  *Error        // set once, before ended is closed
	ended    chan struct{} // closed when the connection is
}

// An exchange is a request that has been sent.
type exchange struct {
	conn   *conn
	id     uint32
	result any // where the reply is decoded to
	err    error
	done   chan struct{}
}

// An outbox holds a message on its way out. Handles find the connection through it.
type outbox struct {
	bytes.Buffer
	conn    *conn
	encoder *msgpack.Encoder
}

func open(ctx context.Context, address string) (*conn, error) {
	network, target := "tcp", address
	if strings.HasPrefix(address, "unix:") {
		network, target = "unix", strings.TrimPrefix(address, "unix:")
	}
	socket, err := new(net.Dialer).DialContext(ctx, network, target)
	if err != nil {
		return nil, failure(ErrConnectionFailed, "cannot connect to %s: %w", address, err)
	}
	// After a plain close of TCP the daemon would go on working. This also holds if the process is killed.
	if tcp, ok := socket.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	c := &conn{
		address:  address,
		socket:   socket,
		turn:     make(chan *outbox, 1),
		inFlight: map[uint32]*exchange{},
		ended:    make(chan struct{}),
	}
	out := &outbox{conn: c}
	out.encoder = msgpack.NewEncoder(out)
	out.encoder.UseCompactInts(true)
	c.turn <- out
	go c.receive()
	return c, nil
}

// send copies the request, so the caller may reuse its tensors on return.
func (c *conn) send(ctx context.Context, method string, body, result any) (*exchange, error) {
	if ctx.Err() != nil {
		return nil, contextError(ctx)
	}
	var out *outbox
	select {
	case out = <-c.turn:
	case <-ctx.Done():
		return nil, contextError(ctx)
	}
	call := &exchange{conn: c, result: result, done: make(chan struct{})}
	for call.id == 0 { // 0 is for errors that belong to no request
		call.id = c.lastID.Add(1)
	}
	err := out.encoder.Encode([]any{0, call.id, method, []any{body}})
	if err == nil {
		err = c.register(call)
	}
	switch {
	case err != nil:
		c.release(out)
		return nil, err
	case ctx.Done() == nil:
		c.flush(out)
	default:
		go c.flush(out) // the caller may leave, but half a message would end the connection
	}
	return call, nil
}

func (c *conn) register(call *exchange) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.failure != nil {
		return c.failure
	}
	c.inFlight[call.id] = call
	return nil
}

// flush leaves a failure to the reader, which may yet learn why the daemon hung up.
func (c *conn) flush(out *outbox) {
	if _, err := c.socket.Write(out.Bytes()); err != nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(partingTime))
	}
	c.release(out)
}

func (c *conn) release(out *outbox) {
	if out.Reset(); out.Cap() > keptBufferBytes {
		out.Buffer = bytes.Buffer{}
	}
	c.turn <- out
}

func (c *conn) cancel(ids ...uint32) {
	out := <-c.turn
	for _, id := range ids {
		_ = out.encoder.Encode([]any{2, "cancel", []any{map[string]any{"id": id}}})
	}
	c.flush(out)
}

func (call *exchange) wait(ctx context.Context) error {
	select {
	case <-call.done:
	case <-ctx.Done():
		if !isClosed(call.done) {
			go call.conn.cancel(call.id)
			return contextError(ctx)
		}
	}
	return call.err
}

func (c *conn) receive() {
	decoder := msgpack.NewDecoder(bufio.NewReaderSize(c.socket, readBufferBytes))
	decoder.UseLooseInterfaceDecoding(true)
	var err error
	for err == nil {
		err = c.deliver(decoder)
	}
	var fault *Error
	var broken net.Error
	switch {
	case errors.As(err, &fault):
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, &broken):
		fault = failure(ErrConnectionFailed, "lost the connection to %s: %w", c.address, err)
	default:
		fault = failure(ErrProtocolError, "%s did not send a tensord reply: %w", c.address, err)
	}
	c.end(fault)
	c.socket.Close()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for id, call := range c.inFlight {
		delete(c.inFlight, id)
		call.err = c.failure
		close(call.done)
	}
}

func (c *conn) deliver(decoder *msgpack.Decoder) error {
	var kind int
	var id uint32
	var fault *Error
	length, err := decoder.DecodeArrayLen()
	if err != nil {
		return err
	}
	if length != 4 {
		return errors.New("a message is not an array of four")
	}
	if err := decoder.DecodeMulti(&kind, &id, &fault); err != nil {
		return err
	}
	c.mutex.Lock()
	call := c.inFlight[id]
	c.mutex.Unlock()
	switch {
	case call == nil && fault != nil:
		return fault
	case call == nil || kind != 1:
		return errors.New("a message answers no request")
	case fault != nil && isClosed(c.ended): // the answer to close's own cancel would hide why the call ended
		call.err, err = c.failure, decoder.Skip()
	case fault != nil:
		call.err, err = fault, decoder.Skip()
	case call.result == nil:
		err = decoder.Skip()
	default:
		err = decoder.Decode(call.result)
	}
	if err != nil {
		return err
	}
	c.mutex.Lock()
	delete(c.inFlight, id)
	c.mutex.Unlock()
	close(call.done)
	return nil
}

// end refuses further requests, and gives those in flight. The first failure is the one that everybody sees.
func (c *conn) end(fault *Error) (ids []uint32) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.failure == nil {
		c.failure = fault
		close(c.ended)
		for id := range c.inFlight {
			ids = append(ids, id)
		}
	}
	return ids
}

// close also cancels each request by name, which passes through a proxy that hides the reset.
func (c *conn) close() {
	if ids := c.end(closedError(c.address)); ids != nil {
		_ = c.socket.SetWriteDeadline(time.Now().Add(partingTime))
		c.cancel(ids...)
	}
	c.socket.Close()
}

func closedError(address string) *Error {
	return failure(ErrConnectionFailed, "the client of %s is closed: %w", address, net.ErrClosed)
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
