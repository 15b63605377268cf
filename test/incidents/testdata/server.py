"""A threaded web server: a fixed number of workers, or else a thread for each connection."""
import argparse
import fcntl
import http.client
import http.server
import itertools
import os
import queue
import socket
import threading
import time

import jobs

PEER = os.environ["PEER"]
accounts = [threading.Lock(), threading.Lock()]
transfers = itertools.count()
broker = socket.socket()
broker_lock = threading.Lock()
idle_connections = queue.SimpleQueue()


def fetch(host, port, path):
    connection = http.client.HTTPConnection(host, port)
    try:
        connection.request("GET", path)
        connection.getresponse().read()
    finally:
        connection.close()


def query(*parts):
    """Sends each part in a write of its own, on a connection from a pool that grows as needed."""
    try:
        database = idle_connections.get_nowait()
    except queue.Empty:
        database = socket.create_connection((PEER, 7001))
        database.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, "NO_DELAY" in os.environ)
    for part in parts:
        database.sendall(part.encode())
    while database.recv(16)[-1:] not in (b"\n", b""):
        pass
    idle_connections.put(database)


def compute(ms):
    end = time.thread_time() + int(ms) / 1000
    while time.thread_time() < end:
        sum(range(10000))


def back_off(ms):
    time.sleep(int(ms) / 1000)


def publish(_):
    with broker_lock:
        broker.connect_ex((PEER, 7003))  # does nothing once connected
        broker.sendall(bytes(512 * 1024))


def transfer(_):
    """Every other transfer takes the two locks in the opposite order."""
    first = next(transfers) % 2
    with accounts[first]:
        time.sleep(1)
        with accounts[1 - first]:
            pass


def report(ms):
    with accounts[0]:
        time.sleep(int(ms) / 1000)


def ledger(_):
    with open("ledger") as file:
        fcntl.flock(file, fcntl.LOCK_EX)


ROUTES = {
    "ok": lambda _: None,
    "sleep": back_off,
    "connect": lambda ms: fetch(PEER, 7000, "/" + ms),
    "query": lambda ms: query(ms + "\n"),
    "query-in-parts": lambda ms: query(ms, "\n"),
    "compute": compute,
    "lookup": lambda _: socket.getaddrinfo("billing", 80),
    "sidecar": lambda _: fetch("localhost", 8081, "/ok"),
    "publish": publish,
    "transfer": transfer,
    "ledger": ledger,
    "report": report,
}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/download":
            return self.download()
        steps = self.path[1:].split("/")
        status = 200
        try:
            for route, ms in itertools.zip_longest(steps[::2], steps[1::2]):
                ROUTES[route](ms)
        except OSError:
            status = 502
        self.send_response_only(status)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def download(self):
        self.send_response_only(200)
        self.end_headers()
        for _ in range(100):
            self.wfile.write(bytes(1 << 20))


def handle(connection):
    with connection:
        try:
            Handler(connection, ("", 0), None)
        except ConnectionError:
            pass  # the client gave up


def work(listener):
    while True:
        handle(listener.accept()[0])


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--host", default="")
    parser.add_argument("--port", type=int, default=8080)
    parser.add_argument("--unix", help="listen on this path instead")
    parser.add_argument("--beside", help="a function of jobs.py to run in a thread")
    parser.add_argument("--keep-alive", action="store_true")
    args = parser.parse_args()

    if args.keep_alive:
        Handler.protocol_version = "HTTP/1.1"
        Handler.disable_nagle_algorithm = "NO_DELAY" in os.environ
    if args.unix:
        listener = socket.create_server(args.unix, family=socket.AF_UNIX, backlog=1024)
    else:
        listener = socket.create_server((args.host, args.port), backlog=1024)
    if args.beside:
        threading.Thread(target=getattr(jobs, args.beside)).start()
    for _ in range(args.workers):
        threading.Thread(target=work, args=[listener]).start()
    while not args.workers:
        threading.Thread(target=handle, args=[listener.accept()[0]]).start()


main()
