"""Put stand-ins where a guest expects the real services: under their names, behind TLS that the guest trusts.

The names lead to the guest's own loopback, and stay so afterwards, so that nothing is ever sent anywhere else.
"""

import ssl
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.sites import eventually


def certificate(file, *names):
    """An authority at `file`, and beside it a certificate and its key, for names like DNS:slack.com or IP:10.0.0.1."""

    def make(out, subject, *options):
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", out.with_suffix(".key")]
        command = ["openssl", "req", "-x509", "-subj", f"/CN={subject}", *options, *key, "-out", out]
        subprocess.run(command, check=True, capture_output=True)
        return out, out.with_suffix(".key")

    _, key = make(file, file.parent.name, "-addext", "keyUsage=keyCertSign")
    extensions = ["-addext", f"subjectAltName={','.join(names)}", "-addext", "basicConstraints=CA:FALSE"]
    return file, *make(file.with_name("server.pem"), "server", "-CA", file, "-CAkey", key, *extensions)


@contextmanager
def reachable(site, server, host="hermes"):
    """`server` has `names`, and an `address` of its own on the guest's loopback."""
    with tempfile.TemporaryDirectory() as folder:
        public, *served = certificate(Path(folder, "tls.pem"), *(f"DNS:{name}" for name in server.names))
        server.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        server.tls.load_cert_chain(*served)
        site.on(host, "cat >> /etc/ssl/certs/ca-certificates.crt", public.read_text())
    site.on(
        host, "cat >> /etc/hosts; systemctl try-restart hermes-proxy", f"{server.address} {' '.join(server.names)}\n"
    )
    site.on(host, "echo GatewayPorts clientspecified > /etc/ssh/sshd_config.d/00-tests.conf; systemctl restart ssh")
    ssh = ["ssh", "-F", site.folder / ".state/ssh_config", "-NSnone", "-oExitOnForwardFailure=yes"]
    with server, subprocess.Popen([*ssh, f"-R{server.address}:443:127.0.0.1:{server.port}", host]) as tunnel:
        try:
            eventually(lambda: site.on(host, f"ss -Htl src {server.address}:443"))
            yield server
        finally:
            tunnel.terminate()
