# A web server with one thread, whose /work takes 30 ms of CPU time.
require 'socket'

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

server = TCPServer.new('0.0.0.0', 8080)
loop do
  client = server.accept
  head = client.gets("\r\n\r\n").to_s
  done = cpu_time + 0.03
  nil while head.start_with?('GET /work') && cpu_time < done
  client.write("HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
rescue SystemCallError
  next # the client gave up
ensure
  client&.close
end
