import { TensordError } from "./errors.js";

// Half floats are their bits, and a complex number is two floats. The first dtype of a class is its default.
const ARRAYS = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float32: Float32Array,
  float64: Float64Array,
  bool: Uint8Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  complex64: Float32Array,
  complex128: Float64Array,
};
const DTYPES = Object.keys(ARRAYS) as DType[];

export type DType = keyof typeof ARRAYS;
export type TypedArray = (typeof ARRAYS)[DType]["prototype"];

/** A dense array in this process, in row-major order. It shares its memory with `data`. */
export class Tensor {
  readonly dtype: DType;
  readonly shape: readonly number[];

  /** Without a shape it is a vector. `dtype` is needed for bool, half floats and complex numbers. */
  constructor(
    readonly data: TypedArray,
    shape?: readonly number[],
    dtype = DTYPES.find((each) => data instanceof ARRAYS[each]),
  ) {
    if (!dtype || !DTYPES.includes(dtype) || !(data instanceof ARRAYS[dtype])) {
      throw new TypeError(`${data.constructor.name} cannot hold a tensor of ${dtype ?? "any dtype"}`);
    }
    this.dtype = dtype;
    this.shape = shape ?? [dtype.startsWith("complex") ? data.length / 2 : data.length];
  }

  /** The elements, as the typed array of the dtype that you expect. */
  as<D extends DType>(dtype: D): (typeof ARRAYS)[D]["prototype"] {
    if (dtype !== this.dtype) throw new TensordError("dtype_mismatch", `the tensor is ${this.dtype}, not ${dtype}`);
    return this.data;
  }
}

/** A tensor of a reply, returned or stored. */
export interface Output {
  name?: string;
  ref: string;
  dtype: DType;
  shape: number[];
  data: Uint8Array;
}

/** Copies the bytes, which are not aligned, and lie in a buffer that the next reply overwrites. */
export function toTensor({ dtype, shape, data }: Output): Tensor {
  const elements = new ARRAYS[dtype](data.length / ARRAYS[dtype].BYTES_PER_ELEMENT);
  new Uint8Array(elements.buffer).set(data);
  return new Tensor(elements, shape, dtype);
}
