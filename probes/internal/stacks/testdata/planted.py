"""Threads that each do one thing. Once they do, it prints Python's own view of their stacks."""
import json
import os
import queue
import socket
import sys
import threading
import time
import traceback

held = threading.Lock()
listener = socket.create_server(("127.0.0.1", 0))


def waits_for_lock():
    with held:
        pass


def waits_for_job():
    queue.Queue().get()


def sleeps():
    time.sleep(
        3600,
    )


def waits_for_peer():
    socket.create_connection(listener.getsockname()).recv(1)


def waits_for_peer_with_timeout():
    socket.create_connection(listener.getsockname(), timeout=3600).recv(1)


def waits_for_client():
    server = socket.create_server(("127.0.0.1", 0))
    with socket.create_connection(server.getsockname()):
        server.accept()[0].recv(1)


def waits_for_connection():
    socket.create_server(("127.0.0.1", 0)).accept()


def écrit_в_管道():
    os.write(os.pipe()[1], bytes(1 << 20))


def sleeps_in_generator():
    class Order:
        def __init__(self):
            time.sleep(3600)

    def orders():
        yield Order()

    for _ in map(str, orders()):
        pass


def computes():
    while True:
        pass


def start(*targets):
    for target in targets:
        threading.Thread(target=target, daemon=True).start()


def stacks():
    def describe(frame, line):
        code = frame.f_code
        return {"function": getattr(code, "co_qualname", code.co_name), "file": code.co_filename, "line": line}

    others = {thread: frame for thread, frame in sys._current_frames().items() if thread != threading.get_ident()}
    return [[describe(*entry) for entry in traceback.walk_stack(others[thread])] for thread in sorted(others)]


def asleep():
    others = set(os.listdir("/proc/self/task")) - {str(threading.get_native_id())}
    return all(open(f"/proc/self/task/{thread}/stat").read().rpartition(")")[2].split()[0] == "S" for thread in others)


def worker():
    held.acquire()
    start(waits_for_lock, waits_for_job, sleeps, waits_for_peer, waits_for_peer_with_timeout, waits_for_client,
          waits_for_connection, écrit_в_管道, sleeps_in_generator)
    before = None
    while before != stacks() or not asleep():
        before = stacks()
        time.sleep(0.2)
    print(json.dumps({"peer": "%s:%d" % listener.getsockname(), "stacks": before}), flush=True)
    for _ in sys.stdin:
        start(computes, computes)
        print('"computing"', flush=True)


if os.fork() == 0:
    worker()
else:
    os.wait()
