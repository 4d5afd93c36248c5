"""Starting servers on loopback ports."""

import contextlib
import os
import pathlib
import re
import socket
import subprocess
import tempfile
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


def listening(command, port, env=None, **options):
    process = subprocess.Popen(command, env=env, **options)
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


@contextlib.contextmanager
def nginx(ports, has_affinity=False):
    """The port of an nginx that is configured as the manual says."""
    front, manual = free_port(), pathlib.Path(os.environ["MANUAL"], "deployment.md").read_text()
    site, affinity = re.findall(r"```nginx\n(.*?)```", manual, re.DOTALL)
    if has_affinity:
        site = affinity + site[site.index("server {") :]
    site = re.sub(r":300(\d)", lambda match: f":{[front, *ports][int(match[1])]}", site)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        temporary = "".join(f"{it}_temp_path {folder}/{it};" for it in ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"])
        config = pathlib.Path(folder, "nginx.conf")
        config.write_text(f"daemon off; pid {folder}/pid; events {{}} http {{ access_log off; {temporary} {site} }}")
        process = listening(["nginx", "-e", f"{folder}/log", "-c", config], front)
        try:
            yield front
        finally:
            process.terminate()
            process.wait()
