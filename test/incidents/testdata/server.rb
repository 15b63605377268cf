# A web server that forks as many workers as its argument says. Each serves one request at a time.
require 'socket'

PEER = ENV.fetch('PEER')
LEAKED = []

def call(milliseconds)
  api = TCPSocket.new(PEER, 7000)
  api.write("GET /#{milliseconds} HTTP/1.0\r\n\r\n")
  api.read
  api
end

def query(milliseconds)
  @database ||= TCPSocket.new(PEER, 7001)
  @database.write("#{milliseconds}\n")
  @database.gets
end

def compute(milliseconds)
  used = -> { Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :millisecond) }
  finish = used.call + milliseconds.to_i
  10_000.times.sum while used.call < finish
end

def download(client)
  client.write("HTTP/1.0 200 OK\r\n\r\n")
  100.times { client.write('.' * (1 << 20)) }
end

def respond(steps)
  steps.each_slice(2) do |route, milliseconds|
    case route
    when 'sleep' then sleep(milliseconds.to_i / 1000.0)
    when 'connect' then call(milliseconds).close
    when 'query' then query(milliseconds)
    when 'compute' then compute(milliseconds)
    when 'leak' then LEAKED << call(0)
    end
  end
  '200 OK'
rescue SystemCallError
  '502 Bad Gateway'
end

def serve(client)
  path = client.gets("\r\n\r\n").to_s.split[1].to_s
  return download(client) if path == '/download'

  client.write("HTTP/1.0 #{respond(path.split('/').drop(1))}\r\n\r\nok")
rescue SystemCallError
  # The client gave up.
ensure
  client.close
end

listener = TCPServer.new('0.0.0.0', 8080)
Integer(ARGV[0]).times do
  fork { loop { serve(listener.accept) } }
end
Process.waitall
