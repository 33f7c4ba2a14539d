package tensord

import (
	"context"
	"math"
	"time"
)

// An Operand is an input: a [*Tensor], a [*Resident], a [Ref], or a literal. A literal is a number, a bool or
// nested slices of them, and takes the dtype of the other inputs.
type Operand = any

// Inputs are the operands of a graph or a model, by name.
type Inputs map[string]Operand

// An Option is a setting of an op, as the With functions make them, or an option of another call.
type Option struct {
	key       string
	value     any
	isSetting bool
}

// Setting gives any setting of an op, under the name that the protocol has for it.
func Setting(key string, value any) Option { return Option{key, value, true} }

func withOptions(body map[string]any, lists ...[]Option) map[string]any {
	var config map[string]any
	for _, options := range lists {
		for _, option := range options {
			if !option.isSetting {
				body[option.key] = option.value
				continue
			}
			if config == nil {
				config = map[string]any{}
				body["config"] = config
			}
			config[option.key] = option.value
		}
	}
	return body
}

// Ops has a method for each op. T is what they give: tensors from a [Client], handles from [Client.Store].
type Ops[T any] struct {
	client  *Client
	store   []string
	convert func(*Client, *conn, output) T
}

// Call runs an op by name, and gives all its outputs.
func (ops Ops[T]) Call(ctx context.Context, op string, inputs []Operand, options ...Option) ([]T, error) {
	return ops.apply(ctx, op, inputs, options)
}

// Run runs a model or a prepared graph, and gives its outputs in order.
func (ops Ops[T]) Run(ctx context.Context, model *Model, inputs Inputs) ([]T, error) {
	return ops.compute(ctx, "run", model.body(inputs))
}

// Start is Call without the wait, for pipelining in order. The request is not repeated after a reconnect.
func (ops Ops[T]) Start(ctx context.Context, op string, inputs []Operand, options ...Option) *Pending[T] {
	p := &Pending[T]{ops: ops, ctx: ctx}
	p.call, p.err = ops.client.start(ctx, ops.request(ctx, op, opBody(inputs, options), &p.result))
	return p
}

// Pending is a call that has been sent.
type Pending[T any] struct {
	ops    Ops[T]
	ctx    context.Context
	call   *exchange
	result outputs
	err    error
}

// Wait gives the call's outputs. If the call's context has ended first, it cancels the call.
func (p *Pending[T]) Wait() ([]T, error) {
	if p.err != nil {
		return nil, p.err
	}
	if err := p.call.wait(p.ctx); err != nil {
		return nil, err
	}
	return p.ops.convertAll(p.call.conn, p.result), nil
}

type outputs struct {
	Outputs []output `msgpack:"outputs"`
}

func opBody(inputs []Operand, options ...[]Option) map[string]any {
	for len(inputs) > 0 && inputs[len(inputs)-1] == nil {
		inputs = inputs[:len(inputs)-1]
	}
	return withOptions(map[string]any{"inputs": inputs}, options...)
}

func (ops Ops[T]) apply(
	ctx context.Context, op string, inputs []Operand, options []Option, required ...Option,
) ([]T, error) {
	return ops.compute(ctx, op, opBody(inputs, options, required))
}

func (ops Ops[T]) compute(ctx context.Context, method string, body map[string]any) ([]T, error) {
	var result outputs
	from, err := ops.client.do(ctx, ops.request(ctx, method, body, &result))
	if err != nil {
		return nil, err
	}
	return ops.convertAll(from, result), nil
}

func (ops Ops[T]) request(ctx context.Context, method string, body map[string]any, result *outputs) request {
	if ops.store != nil {
		body["store"] = ops.store
	}
	if deadline, ok := ctx.Deadline(); ok {
		if left := time.Until(deadline).Milliseconds(); left >= 0 && left < math.MaxInt32 {
			body["deadline_ms"] = left + 1
		}
	}
	return request{method: method, body: body, result: result, repeatable: ops.store == nil}
}

func (ops Ops[T]) convertAll(from *conn, result outputs) []T {
	converted := make([]T, len(result.Outputs))
	for i, each := range result.Outputs {
		converted[i] = ops.convert(ops.client, from, each)
	}
	return converted
}

func toTensor(_ *Client, _ *conn, o output) *Tensor { return &Tensor{o.DType, o.Shape, o.Data} }

func only[T any](results []T, err error) (T, error) { return at(results, 0), err }

func at[T any](results []T, index int) (result T) {
	if index < len(results) {
		result = results[index]
	}
	return result
}
