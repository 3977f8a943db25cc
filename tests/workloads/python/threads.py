"""Usage: threads.py waker|running|gil|mislead"""
import ctypes
import os
import sys
import threading
import time


def is_asleep(thread):
    with open(f"/proc/self/task/{thread.native_id}/stat") as stat:
        return stat.read().rpartition(")")[2].split()[0] == "S"


def waker():
    reading, writing = os.pipe()

    def consume():
        os.read(reading, 1)

    def produce():
        os.write(writing, b"x")

    consumer = threading.Thread(target=consume)
    consumer.start()
    time.sleep(0.02)
    while not is_asleep(consumer):
        time.sleep(0.02)
    time.sleep(0.02)
    produce()


def running():
    end = time.process_time() + 0.2
    while time.process_time() < end:
        pass


def gil():
    """The holder sleeps in C without letting go, while a bystander sleeps too."""
    done = threading.Event()

    def hold():
        ctypes.PyDLL(None).usleep(200000)
        done.set()

    def want():
        while not done.is_set():
            time.sleep(0.001)

    threading.Thread(target=done.wait).start()
    threading.Thread(target=want).start()
    threading.Thread(target=hold).start()


def mislead():
    """Sleeps while a caller's code object claims to be of another type."""
    def victim():
        types = (ctypes.c_size_t * 4).from_address(id(victim.__code__))
        place = list(types).index(id(type(victim.__code__)))
        real, types[place] = types[place], id(bytes)
        time.sleep(0.05)
        types[place] = real

    password = "hunter" + str(2 ** 40)
    victim()
    time.sleep(0.02)
    return password


globals()[sys.argv[1]]()
