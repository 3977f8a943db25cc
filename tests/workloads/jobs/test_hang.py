import pathlib
import threading


def test_hangs():
    pathlib.Path("hanging").touch()
    threading.Event().wait()
