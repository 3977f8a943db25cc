import time

import pytest


@pytest.fixture(scope="session")
def server():
    for _ in range(8):
        time.sleep(0.1)  # polls
