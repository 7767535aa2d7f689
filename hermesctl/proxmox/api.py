"""Proxmox VE's API: what we look up before Terraform plans, and the one change that it can't make safely."""

import ssl
import time
from pathlib import Path
from typing import Any

import httpx2

from hermes_sidecars.errors import Problem

TASK_SECONDS = 600


class Api:
    def __init__(self, endpoint: str, token: str, ca: Path | None) -> None:
        trust = ssl.create_default_context(cafile=ca)
        trust.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Proxmox's own CA declares no key usage.
        self.endpoint, self.user = endpoint, token.partition("=")[0]
        headers = {"Authorization": f"PVEAPIToken={token}"}
        self._client = httpx2.Client(base_url=f"{endpoint}/api2/json", headers=headers, verify=trust, timeout=30)

    def get(self, path: str, /, **parameters: object) -> Any:
        return self._request("GET", path, params=parameters)

    def privileges(self, path: str) -> set[str]:
        return set(self.get("/access/permissions", path=path).get(path, {}))

    def is_free(self, vm_id: int) -> bool:
        """Unlike the list of guests, this knows of those that the token may not see."""
        return self._send("GET", "/cluster/nextid", params={"vmid": vm_id}).status_code == 200

    def grow(self, node: str, vm_id: int, disk: str, gigabytes: int) -> None:
        """Terraform would replace the container for this."""
        task = self._request("PUT", f"/nodes/{node}/lxc/{vm_id}/resize", data={"disk": disk, "size": f"{gigabytes}G"})
        deadline = time.monotonic() + TASK_SECONDS
        while (status := self.get(f"/nodes/{node}/tasks/{task}/status"))["status"] == "running":
            if time.monotonic() > deadline:
                raise Problem(
                    f"growing {disk} of {vm_id} has taken over {TASK_SECONDS} s. Run this again when it ends."
                )
            time.sleep(0.5)
        if status["exitstatus"] != "OK":
            raise Problem(f"Proxmox could not grow {disk} of {vm_id}: {status['exitstatus']}")

    def _request(self, method: str, path: str, **options: Any) -> Any:
        reply = self._send(method, path, **options)
        if reply.status_code != 200:  # Its reason is in the status line.
            raise Problem(f"Proxmox answered {method} {path} with {reply.status_code}: {reply.reason_phrase}")
        try:
            return reply.json()["data"]
        except ValueError, LookupError, TypeError:
            raise Problem(f"{self.endpoint} doesn't answer as Proxmox does. Check proxmox_endpoint.") from None

    def _send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        try:
            reply = self._client.request(method, path, **options)
        except httpx2.HTTPError as error:
            untrusted = "Copy a node's /etc/pve/pve-root-ca.pem here, and name it in proxmox_ca."
            remedy = untrusted if "certificate" in str(error).lower() else "Check proxmox_endpoint: its port is 8006."
            raise Problem(f"Proxmox at {self.endpoint} can't be reached: {error}. {remedy}") from None
        if reply.status_code == 401:
            raise Problem(f"Proxmox rejects the token {self.user}: it is wrong, expired or deleted.")
        return reply
