package tensord

import (
	"context"
	"strings"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// A Ref is the name of a resident tensor, as an operand.
type Ref string

// EncodeMsgpack lets a name stand anywhere in a request.
func (r Ref) EncodeMsgpack(encoder *msgpack.Encoder) error {
	return encoder.Encode(map[string]string{"ref": string(r)})
}

// A handle is a name, and the connection on which it was bound.
type handle struct {
	name   string
	client *Client
	conn   *conn
}

// Name gives the name in the daemon.
func (h handle) Name() string { return h.name }

// Drop frees the name, and says whether it was still there.
func (h handle) Drop(ctx context.Context) (bool, error) { return h.client.drop(ctx, checkedName(h)) }

// A checkedName refuses to be sent where it would mean something else.
type checkedName handle

func (n checkedName) EncodeMsgpack(encoder *msgpack.Encoder) error {
	if out, ok := encoder.Writer().(*outbox); ok && out.conn != n.conn && !strings.HasPrefix(n.name, "/") {
		return failure(ErrStaleHandle, "%q is private to a connection that was lost, or to another client", n.name)
	}
	return encoder.EncodeString(n.name)
}

// A Resident is a tensor that stays in the daemon.
type Resident struct {
	handle
	DType DType
	Shape []int
}

func toResident(client *Client, from *conn, o output) *Resident {
	return &Resident{handle{o.Ref, client, from}, o.DType, o.Shape}
}

// EncodeMsgpack lets a handle stand anywhere in a request.
func (r Resident) EncodeMsgpack(encoder *msgpack.Encoder) error {
	return encoder.Encode(map[string]any{"ref": checkedName(r.handle)})
}

// Get fetches the contents.
func (r *Resident) Get(ctx context.Context) (*Tensor, error) {
	return r.client.get(ctx, checkedName(r.handle))
}

// TTL has [Client.Put] drop the tensor after this long.
func TTL(lifetime time.Duration) Option {
	return Option{key: "ttl_ms", value: (lifetime + time.Millisecond - 1).Milliseconds()}
}

// Pack has [Client.Put] also keep a matrix in the layout that a product wants on its right.
func Pack() Option { return Option{key: "pack", value: true} }

// Put keeps a tensor in the daemon. A name that starts with / is shared by all connections.
func (c *Client) Put(ctx context.Context, name string, tensor Operand, options ...Option) (*Resident, error) {
	var result output
	body := withOptions(map[string]any{"name": name, "tensor": tensor}, options)
	from, err := c.do(ctx, request{method: "put", body: body, result: &result})
	if err != nil {
		return nil, err
	}
	return toResident(c, from, result), nil
}

// Store gives the ops with outputs that stay in the daemon, under one name each.
func (c *Client) Store(name string, more ...string) Ops[*Resident] {
	return Ops[*Resident]{client: c, store: append([]string{name}, more...), convert: toResident}
}

// Get fetches a resident tensor.
func (c *Client) Get(ctx context.Context, name string) (*Tensor, error) { return c.get(ctx, name) }

func (c *Client) get(ctx context.Context, name any) (*Tensor, error) {
	var result outputs
	body := map[string]any{"name": name}
	from, err := c.do(ctx, request{method: "get", body: body, result: &result, repeatable: true})
	if err != nil {
		return nil, err
	}
	return at(c.convertAll(from, result), 0), nil
}

// Drop frees a resident tensor, a graph or a model, and says whether it was there.
func (c *Client) Drop(ctx context.Context, name string) (bool, error) { return c.drop(ctx, name) }

func (c *Client) drop(ctx context.Context, name any) (bool, error) {
	var result struct {
		Dropped bool `msgpack:"dropped"`
	}
	err := c.Request(ctx, "drop", map[string]any{"name": name}, &result)
	return result.Dropped, err
}

// A Listing has the names that a connection can use.
type Listing struct {
	Tensors []struct {
		Name  string `msgpack:"name"`
		DType DType  `msgpack:"dtype"`
		Shape []int  `msgpack:"shape"`
		Bytes int64  `msgpack:"bytes"`
	} `msgpack:"tensors"`
	Graphs []string `msgpack:"graphs"`
}

// List gives the names that start with a prefix.
func (c *Client) List(ctx context.Context, prefix string) (Listing, error) {
	var result Listing
	err := c.Request(ctx, "list", map[string]any{"prefix": prefix}, &result)
	return result, err
}
