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

def respond(route, milliseconds)
  case route
  when 'sleep' then sleep(milliseconds.to_i / 1000.0)
  when 'connect' then call(milliseconds).close
  when 'leak' then LEAKED << call(0)
  end
  '200 OK'
rescue SystemCallError
  '502 Bad Gateway'
end

def serve(client)
  path = client.gets("\r\n\r\n").to_s.split[1].to_s
  _, route, milliseconds = path.split('/')
  client.write("HTTP/1.0 #{respond(route, milliseconds)}\r\n\r\nok")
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
