"""Plays Docker Desktop's way to the host: desktop_host.py ADDRESS PORT SOCKET

It answers that host.docker.internal is ADDRESS, and relays PORT there to SOCKET, until stdin ends.
"""

import socket
import sys
import threading

from tests.support.proxy import Proxy

NAME = b"\x04host\x06docker\x08internal\x00"
QUESTION = NAME + b"\x00\x01\x00\x01"  # Its IPv4 address.


def answer_names(listener, address):
    while True:
        query, asker = listener.recvfrom(512)
        question = query[12 : query.index(b"\x00", 12) + 5]
        known = question == QUESTION
        header = query[:2] + b"\x81\x80\x00\x01" + bytes([0, known, 0, 0, 0, 0])
        record = QUESTION + b"\x00\x00\x00\x3c\x00\x04" + socket.inet_aton(address)
        listener.sendto(header + question + record * known, asker)


if __name__ == "__main__":
    address, port, path = sys.argv[1:]
    names = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    names.bind((address, 53))
    threading.Thread(target=answer_names, args=(names, address), daemon=True).start()
    Proxy(path, address=(address, int(port))).start()
    print(flush=True)
    sys.stdin.read()
