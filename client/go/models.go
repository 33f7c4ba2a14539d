package tensord

import "context"

// A Port is an input or an output of a model. An extent is an integer, or if it is free its name or nil.
type Port struct {
	Name  string `msgpack:"name"`
	DType DType  `msgpack:"dtype"`
	Shape []any  `msgpack:"shape"`
}

// A Signature is what a model declares.
type Signature struct {
	Inputs  []Port `msgpack:"inputs"`
	Outputs []Port `msgpack:"outputs"`
	// Classes has a classifier's labels.
	Classes []any `msgpack:"classes"`
}

// A Model is an ONNX model or a prepared graph in the daemon.
type Model struct {
	handle
	Signature
}

// A Node is a step of a [Graph]. An input is the name of a value, or an [Operand].
type Node struct {
	Op      string         `msgpack:"op"`
	Inputs  []any          `msgpack:"inputs"`
	Config  map[string]any `msgpack:"config"`
	Outputs []string       `msgpack:"outputs"`
}

// A Graph is many ops that run as one request. Each name that nothing defines is an input.
type Graph struct {
	Nodes     []Node
	Outputs   []string
	Constants Inputs
}

// Batch lets waiting runs of a model or a graph go as one of up to this many rows.
func Batch(rows int) Option { return Option{key: "batch", value: rows} }

// Files gives [Client.Load] a model's external data, by the paths that the model states.
func Files(contents map[string][]byte) Option { return Option{key: "files", value: contents} }

// Load sends the bytes of an ONNX file.
func (c *Client) Load(ctx context.Context, name string, onnx []byte, options ...Option) (*Model, error) {
	body := withOptions(map[string]any{"name": name, "onnx": onnx}, options)
	return c.model(ctx, name, request{method: "load", body: body})
}

// Prepare has the daemon check and keep a graph.
func (c *Client) Prepare(ctx context.Context, name string, graph Graph, options ...Option) (*Model, error) {
	body := map[string]any{
		"name": name, "nodes": graph.Nodes, "outputs": graph.Outputs, "constants": graph.Constants,
	}
	if err := c.Request(ctx, "prepare", withOptions(body, options), nil); err != nil {
		return nil, err
	}
	return c.Model(ctx, name)
}

// Model gives a handle to a model or a graph that is already in the daemon.
func (c *Client) Model(ctx context.Context, name string) (*Model, error) {
	return c.model(ctx, name, request{method: "describe", body: map[string]any{"name": name}, repeatable: true})
}

func (c *Client) model(ctx context.Context, name string, r request) (*Model, error) {
	var signature Signature
	r.result = &signature
	from, err := c.do(ctx, r)
	if err != nil {
		return nil, err
	}
	return &Model{handle{name, c, from}, signature}, nil
}

// Run gives the model's outputs by name.
func (m *Model) Run(ctx context.Context, inputs Inputs) (map[string]*Tensor, error) {
	var result outputs
	from, err := m.client.do(ctx, m.client.request(ctx, "run", m.body(inputs), &result))
	if err != nil {
		return nil, err
	}
	named := make(map[string]*Tensor, len(result.Outputs))
	for i, each := range result.Outputs {
		if each.Name == "" { // only a model's outputs bring their names
			each.Name = at(m.Outputs, i).Name
		}
		named[each.Name] = toTensor(m.client, from, each)
	}
	return named, nil
}

func (m *Model) body(inputs Inputs) map[string]any {
	return map[string]any{"graph": checkedName(m.handle), "inputs": inputs}
}
