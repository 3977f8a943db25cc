import subprocess
import threading
import time
import unittest
from unittest import mock


def slow_helper():
    time.sleep(0.4)  # shared


def test_cart(server):
    slow_helper()


@mock.patch("os.getcwd")
def test_pay(_):
    slow_helper()


class Shipping(unittest.TestCase):
    def test_ship(self):
        slow_helper()


def test_thread():
    thread = threading.Thread(target=slow_helper)
    thread.start()
    thread.join()


def test_child():
    subprocess.run(["sleep", "0.4"], check=True)
