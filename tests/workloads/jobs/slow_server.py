"""Prints its port on loopback, and answers each request after half a second."""
import socket
import time

with socket.create_server(("127.0.0.1", 0)) as listener:
    print(listener.getsockname()[1], flush=True)
    while True:
        with listener.accept()[0] as peer:
            peer.recv(4096)
            time.sleep(0.5)
            peer.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
