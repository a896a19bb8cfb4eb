"""Wait for an address, from inside a run's network: `python -IS prober.py http://… | tcp://…`.

It exits once the address answers, and until then prints each new reason why it does not.
"""

import socket
import sys
import time
from urllib.parse import urlsplit

_FIRST_PAUSE_S, _LONGEST_PAUSE_S, _PATIENCE_S = 0.01, 0.2, 5.0


def _obstacle(url: str) -> str | None:
    address = urlsplit(url)
    try:
        if address.scheme == "tcp":
            socket.create_connection((address.hostname, address.port or 0), _PATIENCE_S).close()
            return None
        from http.client import HTTPConnection

        connection = HTTPConnection(address.netloc, timeout=_PATIENCE_S)
        connection.request("GET", address._replace(scheme="", netloc="").geturl() or "/")
        status = connection.getresponse().status
        connection.close()
    except Exception as error:
        return getattr(error, "strerror", None) or repr(error)
    return None if status < 400 else f"HTTP status {status}"


def main(url: str) -> None:
    told, pause = None, _FIRST_PAUSE_S
    while obstacle := _obstacle(url):
        if obstacle != told:
            print(told := obstacle, flush=True)
        time.sleep(pause)
        pause = min(pause * 1.3, _LONGEST_PAUSE_S)


if __name__ == "__main__":
    main(sys.argv[1])
