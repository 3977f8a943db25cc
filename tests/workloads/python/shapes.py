"""Sleeps on stacks of many shapes, and prints each as Python itself sees it, root first.

With "hold", each shape is a thread that stays on its stack until standard input ends.
"""
import os
import sys
import threading
import time

HOLD = sys.argv[1:] == ["hold"]


def tell():
    frames, frame = [], sys._getframe(1)
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        frames.insert(0, f"{name} {code.co_filename}:{frame.f_lineno}")
        frame = frame.f_back
    os.write(1, (";".join(frames) + "\n").encode())


def pause():
    # On one line, so that both calls have the same. The sleep is over the threshold, and so exact.
    tell(); time.sleep(3600 if HOLD else 0.02)


class Shop:
    def __init__(self, slowly=False):
        if slowly:
            pause()

    def method(self):
        def nested():
            pause()

        nested()


def two_lines():
    pause()
    pause()


def through_c():
    sorted([1], key=lambda _: pause())


def generator():
    def produce():
        yield pause()

    list(produce())


def coroutine():
    async def inner():
        pause()

    async def outer():
        await inner()

    for _ in outer().__await__():
        pass


def hot_constructor():
    """Once it is specialised, Python puts a frame of its own under __init__, and hides it."""
    for turn in range(100):
        Shop(turn == 99)


def café():
    def 待つ():
        def 𠮷():
            pause()

        𠮷()

    待つ()


def recursion(depth=150):
    return recursion(depth - 1) if depth else pause()


def run(source, file):
    exec(compile(source, file, "exec"), {"pause": pause})


def long_function():
    run("def long():\n" + "    x = len(str(1))\n" * 500 + "\n" * 300 + "    pause()\nlong()", "long.py")


def reused_addresses():
    """Each is freed before the next is made, and differs in its name, its file or only its line."""
    for turn in range(12):
        name, file, gap = turn % 2, turn // 2 % 2, turn // 4
        run(f"def f{name}():\n" + "\n" * gap + f"    pause()\nf{name}()\ndel f{name}", f"made{file}.py")


def forked():
    if os.fork() == 0:
        pause()
        os._exit(0)
    os.wait()


def threaded():
    thread = threading.Thread(target=pause)
    thread.start()
    thread.join()


SHAPES = [Shop().method, two_lines, through_c, generator, coroutine, hot_constructor, café,
          recursion, long_function, reused_addresses]
if HOLD:
    for shape in SHAPES:
        threading.Thread(target=shape, daemon=True).start()
    sys.stdin.read()
else:
    for shape in SHAPES + [forked, threaded]:
        shape()
