"""Put stand-ins where a guest expects the real services: under their names, behind TLS that the guest trusts.

The names lead to the guest's own loopback, and stay so afterwards, so that nothing is ever sent anywhere else.
"""

import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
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
def reachable(site, server):
    """`server` has `names`, and an `address` of its own on the loopback of its `hosts`."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        public, *served = certificate(Path(folder, "tls.pem"), *(f"DNS:{name}" for name in server.names))
        server.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        server.tls.load_cert_chain(*served)
        stack.enter_context(server)
        for host in getattr(server, "hosts", ["hermes"]):
            site.on(host, "cat >> /etc/ssl/certs/ca-certificates.crt", public.read_text())
            names = f"{server.address} {' '.join(server.names)}\n"
            site.on(host, "cat >> /etc/hosts; systemctl try-restart hermes-proxy; true", names)
            forwarding = "GatewayPorts clientspecified\n"
            site.on(host, "cat > /etc/ssh/sshd_config.d/00-tests.conf; systemctl restart ssh", forwarding)
            ssh = ["ssh", "-F", site.folder / ".state/ssh_config", "-NSnone", "-oExitOnForwardFailure=yes"]
            tunnel = stack.enter_context(
                subprocess.Popen([*ssh, f"-R{server.address}:443:127.0.0.1:{server.port}", host])
            )
            stack.callback(tunnel.terminate)
            eventually(lambda host=host: site.on(host, f"ss -Htl src {server.address}:443"))
        yield server
