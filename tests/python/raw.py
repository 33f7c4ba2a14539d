"""A client made of a socket and stock msgpack, for tests about the bytes on the wire."""

import socket

import msgpack
import numpy as np


def dense(array):
    return {"dtype": array.dtype.name, "shape": list(array.shape), "data": array.tobytes()}


def to_array(tensor):
    return np.frombuffer(tensor["data"], tensor["dtype"]).reshape(
        tensor["shape"], order=tensor.get("order", "C")
    )


class RawClient:
    def __init__(self, daemon=None, address=None):
        if address:
            self.socket = socket.create_connection(address)
        else:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(str(daemon.socket_path))
        self.socket.settimeout(120)
        self.unpacker = msgpack.Unpacker()
        self.last_id = 0

    def close(self):
        self.socket.close()

    def send(self, method, body):
        self.last_id += 1
        self.socket.sendall(msgpack.packb([0, self.last_id, method, [body]]))
        return self.last_id

    def receive(self):
        """The next reply, or None once the daemon has closed the connection."""
        while (reply := next(self.unpacker, None)) is None:
            data = self.socket.recv(1 << 20)
            if not data:
                return None
            self.unpacker.feed(data)
        return reply

    def replies_until_closed(self):
        return list(iter(self.receive, None))

    def exchange(self, data):
        self.socket.sendall(data)
        return self.receive()

    def call(self, method, body):
        sent = self.send(method, body)
        _, answered, error, result = self.receive()
        assert (answered, error) == (sent, None)
        return result

    def refusal(self, method, body):
        self.send(method, body)
        _, _, error, result = self.receive()
        assert result is None
        return error


def node(op, inputs, outputs, **config):
    """A node of a graph. Arrays among its inputs are written out, and names may be given as "a b"."""
    inputs = inputs.split() if isinstance(inputs, str) else inputs
    tensors = [dense(x) if isinstance(x, np.ndarray | np.generic) else x for x in inputs]
    return {"op": op, "inputs": tensors, "outputs": outputs.split(), "config": config}


def subgraph(inputs, nodes, outputs):
    return {"inputs": inputs.split(), "nodes": nodes, "outputs": outputs.split()}


def graph(nodes, outputs, **inputs):
    """The body of a `run`."""
    tensors = {name: dense(x) if isinstance(x, np.ndarray | np.generic) else x for name, x in inputs.items()}
    return {"inputs": tensors, "nodes": nodes, "outputs": outputs.split()}


def arrays(result):
    return [to_array(output) for output in result["outputs"]]
