# tensord from Ruby with the msgpack gem, in plain numbers instead of bytes: ruby example.rb [HOST:PORT]
require "msgpack"
require "socket"

class Tensord
  class Refused < StandardError; end

  def initialize(address)
    @socket = TCPSocket.new(*address.split(":"))
    @replies = MessagePack::Unpacker.new(@socket)
  end

  def call(op, *inputs)
    @socket.write([0, 1, op, [{ inputs: inputs, tensors: "values" }]].to_msgpack)
    _, _, error, result = @replies.read
    raise Refused, "#{error["code"]}: #{error["message"]}" if error

    result["outputs"].first
  end
end

daemon = Tensord.new(ARGV.fetch(0, "127.0.0.1:7654"))
a = { dtype: "float32", values: [[1, 2, 3], [4, 5, 6]] }
b = [[0.5, 8], [9, 10], [11, 12.25]] # a literal takes the dtype of the other input

product = daemon.call("matmul", a, b)
puts "#{product["dtype"]} #{product["shape"]} #{product["values"]}"

begin
  daemon.call("add", a, b)
rescue Tensord::Refused => refusal
  puts refusal.message
end
