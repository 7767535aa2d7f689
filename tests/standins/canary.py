"""Run in a guest, as root: listeners on addresses of its own loopback, which note the first line of all that arrives.

198.51.100.7 stands for the public web, and 10.99.0.7 for the LAN.
"""

import re
import socket
import subprocess
import threading
from pathlib import Path

HEARD = Path("/run/canary")


def note(data):
    with HEARD.open("ab") as log:
        log.write(data.partition(b"\n")[0] + b"\n")


def streams(listener):
    while True:
        with listener.accept()[0] as connection:
            note(data := connection.recv(4096))
            to = re.search(rb"\?to=(\S+)", data)
            head = f"302 Found\r\nLocation: {bytes.fromhex(to[1].decode()).decode()}" if to else "200 OK"
            body = (
                '{"results": [{"title": "Kilns", "url": "http://pots.test/"}]}'
                if b"/search" in data
                else "<h1>Kilns</h1>They reach 1300 degrees."
            )
            connection.sendall(f"HTTP/1.0 {head}\r\nContent-Type: text/html\r\n\r\n{body}".encode())


def datagrams(listener):
    while True:
        note(listener.recv(4096))


if __name__ == "__main__":
    HEARD.touch()
    for address in "198.51.100.7", "10.99.0.7", "2001:db8::7":
        subprocess.run(["ip", "address", "replace", address, "dev", "lo", *["nodad"] * (":" in address)], check=True)
    for address in "198.51.100.7", "10.99.0.7", "2001:db8::7", "127.0.0.7":
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        for port in 80, 7001:
            threading.Thread(target=streams, args=[socket.create_server((address, port), family=family)]).start()
        (listener := socket.socket(family, socket.SOCK_DGRAM)).bind((address, 53))
        threading.Thread(target=datagrams, args=[listener]).start()
    (resolver := socket.socket(socket.AF_UNIX)).bind("/run/canary.sock")
    Path("/run/canary.sock").chmod(0o666)
    resolver.listen()
    streams(resolver)
