// tensord from Go through net/rpc, with ugorji's MessagePack-RPC codec: go run . [HOST:PORT]
package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"math"
	"net"
	"net/rpc"
	"os"

	"github.com/ugorji/go/codec"
)

// The daemon matches keys without regard to case, but the codec needs the tags to read a reply.
type Tensor struct {
	Dtype string `codec:"dtype"`
	Shape []int  `codec:"shape"`
	Data  []byte `codec:"data"`
}

type Request struct {
	Inputs []Tensor
	Errors string
}

type Reply struct {
	Outputs []Tensor `codec:"outputs"`
}

func call(client *rpc.Client, op string, inputs ...Tensor) (Tensor, error) {
	var reply Reply
	// net/rpc can carry an error only as a string.
	if err := client.Call(op, Request{Inputs: inputs, Errors: "text"}, &reply); err != nil {
		return Tensor{}, err
	}
	return reply.Outputs[0], nil
}

func tensor(shape []int, values []float32) Tensor {
	var data bytes.Buffer
	check(binary.Write(&data, binary.LittleEndian, values))
	return Tensor{Dtype: "float32", Shape: shape, Data: data.Bytes()}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	address := "127.0.0.1:7654"
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	connection, err := net.Dial("tcp", address)
	check(err)
	var handle codec.MsgpackHandle
	// Without this the codec grows a tensor's bytes in small steps, and copies them all at each one.
	handle.MaxInitLen = math.MaxInt
	client := rpc.NewClientWithCodec(codec.MsgpackSpecRpc.ClientCodec(connection, &handle))
	defer client.Close()

	a := tensor([]int{2, 3}, []float32{1, 2, 3, 4, 5, 6})
	b := tensor([]int{3, 2}, []float32{0.5, 8, 9, 10, 11, 12.25})

	product, err := call(client, "matmul", a, b)
	check(err)
	values := make([]float32, len(product.Data)/4)
	check(binary.Read(bytes.NewReader(product.Data), binary.LittleEndian, values))
	fmt.Println(product.Dtype, product.Shape, values)

	var refusal rpc.ServerError
	if _, err = call(client, "add", a, b); errors.As(err, &refusal) {
		fmt.Println(refusal)
	} else {
		check(err)
	}
}
