"""Background work that waits by design. Run one by name, or beside server.py."""
import fcntl
import os
import socket
import sys
import threading
import time

PEER = os.environ["PEER"]


def pop_jobs():
    redis = socket.create_connection((PEER, 6379))
    while True:
        redis.sendall(b"BLPOP jobs 60\r\n")
        print(redis.recv(4096), flush=True)


def send_metrics():
    collector = socket.create_connection((PEER, 7002))
    while True:
        collector.sendall(b"queue.depth 0\n")
        time.sleep(3)


def idle_pool():
    """Like most pools, it notices a closed connection only when it next lends it out."""
    pool = [socket.create_connection((PEER, 7004)) for _ in range(20)]
    threading.Event().wait()
    return pool


def stand_by():
    with open("ledger") as file:
        fcntl.flock(file, fcntl.LOCK_EX)


def consume():
    collector = socket.create_connection((PEER, 7002))
    for row in sys.stdin.buffer:
        collector.sendall(row)
        time.sleep(0.05)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
