"""Loads for the benchmarks. Name one. It ends when its input does."""
import sys
import threading
import time


def idle(depth, pause):
    if depth:
        return idle(depth - 1, pause)
    while True:
        time.sleep(pause)


def crowd():
    for i in range(64):
        threading.Thread(target=idle, args=[26, 1 + i / 64], daemon=True).start()


def major():
    for _ in range(70_000):
        pass


def minor():
    for _ in range(30_000):
        pass


def split():
    while True:
        major()
        minor()


# Each function may be called only by the one whose name is a letter shorter.
def churn_aaa(): return 1
def churn_aa(): return churn_aaa()
def churn_a(): return churn_aa()
def churn_bbb(): return 2
def churn_bb(): return churn_bbb()
def churn_b(): return churn_bb()
def churn_cc(): yield 3
def churn_c(): return sum(churn_cc())


def churn_():
    while True:
        churn_a()
        churn_b()
        churn_c()


threading.Thread(target=globals()[sys.argv[1]], daemon=True).start()
time.sleep(0.5)
print('"ready"', flush=True)
sys.stdin.read()
