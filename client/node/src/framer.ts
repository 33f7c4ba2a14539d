const FIRST_BYTES = 64 * 1024;

// From the type byte 0xc0 on: the size of a header. It is 0 for what no reply has.
const HEADER_BYTES = [1, 0, 1, 1, 2, 3, 5, 0, 0, 0, 5, 9, 2, 3, 5, 9, 2, 3, 5, 9, 0, 0, 0, 0, 0, 2, 3, 5, 3, 5, 3, 5];

/**
 * Cuts a stream into whole messages, looking at each header once. The library's own stream decoder starts a
 * value again with every chunk, which takes quadratic time for a large tensor.
 */
export class Framer {
  #buffer = Buffer.allocUnsafeSlow(FIRST_BYTES);
  #length = 0;
  #next = 0; // the next header, which lies past `#length` inside a bin
  #missing = 1; // values of the current message

  /** A message is valid only until `deliver` returns. */
  push(chunk: Uint8Array, deliver: (message: Uint8Array) => void): void {
    const needed = Math.max(this.#length + chunk.length, this.#next);
    if (needed > this.#buffer.length) this.#moveTo(Math.max(needed + FIRST_BYTES, 2 * this.#length), 0);
    this.#buffer.set(chunk, this.#length);
    this.#length += chunk.length;
    let start = 0;
    while (this.#scan()) {
      deliver(this.#buffer.subarray(start, this.#next));
      start = this.#next;
      this.#missing = 1;
    }
    if (start === 0) return;
    if (this.#buffer.length > 16 * FIRST_BYTES) this.#moveTo(this.#length - start + FIRST_BYTES, start);
    else if (start < this.#length) this.#buffer.copyWithin(0, start, this.#length);
    this.#length -= start;
    this.#next -= start;
  }

  #moveTo(size: number, start: number): void {
    const buffer = Buffer.allocUnsafeSlow(size);
    this.#buffer.copy(buffer, 0, start, this.#length);
    this.#buffer = buffer;
  }

  /** Whether a message now ends at `#next`. */
  #scan(): boolean {
    while (this.#missing > 0 && this.#next < this.#length) {
      const tag = this.#buffer[this.#next];
      let size = tag >= 0xc0 && tag < 0xe0 ? HEADER_BYTES[tag - 0xc0] : 1;
      if (size === 0) throw new RangeError(`no reply has the type byte ${tag}`);
      if (this.#next + size > this.#length) return false;
      if (tag >= 0x80 && tag < 0xa0) this.#missing += (tag & 15) * (tag < 0x90 ? 2 : 1);
      else if (tag >= 0xa0 && tag < 0xc0) size += tag & 31;
      else if ((tag >= 0xc4 && tag <= 0xc6) || (tag >= 0xd9 && tag <= 0xdf)) {
        const count = this.#buffer.readUIntBE(this.#next + 1, size - 1);
        if (tag < 0xdc) size += count;
        else this.#missing += count * (tag < 0xde ? 1 : 2);
      }
      this.#next += size;
      this.#missing--;
    }
    return this.#missing === 0 && this.#next <= this.#length;
  }
}
