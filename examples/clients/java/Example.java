// tensord from Java with msgpack-core: java -cp msgpack-core.jar Example.java [HOST:PORT]

import static org.msgpack.value.ValueFactory.*;

import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.msgpack.core.MessagePack;
import org.msgpack.core.MessagePacker;
import org.msgpack.core.MessageUnpacker;
import org.msgpack.value.ArrayValue;
import org.msgpack.value.Value;

public class Example {
    static class Refused extends Exception {
        Refused(Value error) {
            super(field(error, "code") + ": " + field(error, "message"));
        }
    }

    private final MessagePacker requests;
    private final MessageUnpacker replies;

    Example(Socket socket) throws IOException {
        requests = MessagePack.newDefaultPacker(socket.getOutputStream());
        replies = MessagePack.newDefaultUnpacker(socket.getInputStream());
    }

    Value call(String op, Value... inputs) throws IOException, Refused {
        Value body = newMap(newString("inputs"), newArray(inputs));
        requests.packValue(newArray(newInteger(0), newInteger(1), newString(op), newArray(body))).flush();
        ArrayValue reply = replies.unpackValue().asArrayValue();
        if (!reply.get(2).isNilValue()) throw new Refused(reply.get(2));
        return field(reply.get(3), "outputs").asArrayValue().get(0);
    }

    static Value field(Value map, String key) {
        return map.asMapValue().map().get(newString(key));
    }

    static Value matrix(int rows, int columns, float... values) {
        ByteBuffer data = ByteBuffer.allocate(4 * values.length).order(ByteOrder.LITTLE_ENDIAN);
        data.asFloatBuffer().put(values);
        return newMap(
                newString("dtype"), newString("float32"),
                newString("shape"), newArray(newInteger(rows), newInteger(columns)),
                newString("data"), newBinary(data.array()));
    }

    public static void main(String[] arguments) throws IOException, Refused {
        String[] address = (arguments.length > 0 ? arguments[0] : "127.0.0.1:7654").split(":");
        try (Socket socket = new Socket(address[0], Integer.parseInt(address[1]))) {
            Example daemon = new Example(socket);
            Value a = matrix(2, 3, 1, 2, 3, 4, 5, 6);
            Value b = matrix(3, 2, 0.5f, 8, 9, 10, 11, 12.25f);

            Value product = daemon.call("matmul", a, b);
            ByteBuffer data = field(product, "data").asBinaryValue().asByteBuffer();
            float[] values = new float[data.remaining() / 4];
            data.order(ByteOrder.LITTLE_ENDIAN).asFloatBuffer().get(values);
            System.out.printf("%s %s %s%n", field(product, "dtype"), field(product, "shape"), Arrays.toString(values));

            try {
                daemon.call("add", a, b);
            } catch (Refused refusal) {
                System.out.println(refusal.getMessage());
            }
        }
    }
}
