package tensord

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5"
)

// A DType is the type of a tensor's elements.
type DType string

// The dtypes.
const (
	Bool       DType = "bool"
	Int8       DType = "int8"
	Int16      DType = "int16"
	Int32      DType = "int32"
	Int64      DType = "int64"
	Uint8      DType = "uint8"
	Uint16     DType = "uint16"
	Uint32     DType = "uint32"
	Uint64     DType = "uint64"
	Float16    DType = "float16"
	BFloat16   DType = "bfloat16"
	Float32    DType = "float32"
	Float64    DType = "float64"
	Complex64  DType = "complex64"
	Complex128 DType = "complex128"
)

// Float16Bits is an element of [Float16], for which Go has no arithmetic.
type Float16Bits uint16

// BFloat16Bits is an element of [BFloat16].
type BFloat16Bits uint16

// Element has the Go type of each dtype.
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		Float16Bits | BFloat16Bits | float32 | float64 | complex64 | complex128
}

func dtypeOf[E Element]() DType {
	switch any(*new(E)).(type) {
	case bool:
		return Bool
	case int8:
		return Int8
	case int16:
		return Int16
	case int32:
		return Int32
	case int64:
		return Int64
	case uint8:
		return Uint8
	case uint16:
		return Uint16
	case uint32:
		return Uint32
	case uint64:
		return Uint64
	case Float16Bits:
		return Float16
	case BFloat16Bits:
		return BFloat16
	case float32:
		return Float32
	case float64:
		return Float64
	case complex64:
		return Complex64
	default:
		return Complex128
	}
}

// A Tensor is a dense array in this process. Data has its elements, little-endian and in row-major order.
type Tensor struct {
	DType DType
	Shape []int
	Data  []byte
}

// New makes a tensor that shares its memory with values. Without a shape it is a vector.
func New[E Element](values []E, shape ...int) *Tensor {
	if shape == nil {
		shape = []int{len(values)}
	}
	return &Tensor{dtypeOf[E](), shape, reinterpret[byte](values)}
}

// Scalar makes a tensor of rank 0.
func Scalar[E Element](value E) *Tensor { return New([]E{value}, []int{}...) }

// Values gives a tensor's elements without copying them. E must be the type of its dtype.
func Values[E Element](t *Tensor) ([]E, error) {
	if want := dtypeOf[E](); t.DType != want {
		return nil, failure(ErrDtypeMismatch, "the tensor is %s, not %s", t.DType, want)
	}
	data := t.Data
	if len(data) > 0 && uintptr(unsafe.Pointer(&data[0]))%unsafe.Alignof(*new(E)) != 0 {
		return nil, failure(ErrInvalidTensor, "the tensor's data is not aligned for %s", t.DType)
	}
	return reinterpret[E](data), nil
}

func reinterpret[To, From any](values []From) []To {
	count := len(values) * int(unsafe.Sizeof(*new(From))) / int(unsafe.Sizeof(*new(To)))
	if count == 0 {
		return []To{}
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&values[0])), count)
}

func (t Tensor) String() string { return fmt.Sprintf("%s%v", t.DType, t.Shape) }

// EncodeMsgpack lets a tensor stand anywhere in a request.
func (t Tensor) EncodeMsgpack(encoder *msgpack.Encoder) error {
	if uint64(len(t.Data)) > math.MaxUint32 {
		return failure(ErrLimitExceeded, "a tensor of %d bytes does not fit a message", len(t.Data))
	}
	if err := encoder.EncodeMapLen(3); err != nil {
		return err
	}
	return encoder.EncodeMulti("dtype", string(t.DType), "shape", t.Shape, "data", t.Data)
}

// An output is a tensor of a reply, returned or stored.
type output struct {
	Name  string  `msgpack:"name"`
	Ref   string  `msgpack:"ref"`
	DType DType   `msgpack:"dtype"`
	Shape []int   `msgpack:"shape"`
	Data  payload `msgpack:"data"`
}

// A payload is read straight into memory that is aligned for any element.
type payload []byte

func (p *payload) DecodeMsgpack(decoder *msgpack.Decoder) error {
	size, err := decoder.DecodeBytesLen()
	if err != nil || size <= 0 {
		return err
	}
	*p = reinterpret[byte](make([]uint64, (size+7)/8))[:size]
	return decoder.ReadFull(*p)
}
