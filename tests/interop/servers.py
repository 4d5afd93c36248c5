"""Starting servers on loopback ports."""

import contextlib
import socket
import subprocess
import time

GIVEN_PORTS = set()


def free_port():
    """Never the same one twice, since its server may not have bound it yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
        if port not in GIVEN_PORTS:
            GIVEN_PORTS.add(port)
            return port


def listening(command, port, env=None):
    process = subprocess.Popen(command, env=env)
    for _ in range(500):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return process
        time.sleep(0.02)
    process.kill()
    raise TimeoutError(f"{command} does not listen")


def replica(binary, port, env=None):
    return listening([binary, "--http", f"127.0.0.1:{port}"], port, env)


@contextlib.contextmanager
def serving(binary):
    port = free_port()
    process = replica(binary, port)
    try:
        yield f"http://127.0.0.1:{port}/mcp"
    finally:
        process.terminate()
        process.wait()
