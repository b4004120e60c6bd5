"""Throwaway keys and tokens, so that other users of the machine cannot get into etcd or the API server."""

import secrets
import ssl
from pathlib import Path

import trustme
import yaml

from extender.sandbox.workspace import LOOPBACK, Workspace

ADMIN = "admin"
STOCK_SCHEDULER = "system:kube-scheduler"
GROUP_OF_USER = {ADMIN: "system:masters", STOCK_SCHEDULER: "system:authenticated"}


class Credentials:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        authority = trustme.CA()
        issued = authority.issue_cert(LOOPBACK)  # every program serves with it, and etcd's clients present it
        self.authority = workspace.write("ca.crt", authority.cert_pem.bytes().decode())
        self.certificate = workspace.write("tls.crt", issued.cert_chain_pems[0].bytes().decode())
        self.key = workspace.write("tls.key", issued.private_key_pem.bytes().decode())
        self.tls = ssl.create_default_context(cafile=self.authority)
        self.tls.load_cert_chain(self.certificate, self.key)
        self.tokens = {user: secrets.token_urlsafe() for user in GROUP_OF_USER}
        rows = (f"{self.tokens[user]},{user},{user},{group}\n" for user, group in GROUP_OF_USER.items())
        self.token_file = workspace.write("tokens.csv", "".join(rows))

    def kubeconfig(self, name: str, server: str, token: str) -> Path:
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [
                {"name": "sandbox", "cluster": {"server": server, "certificate-authority": str(self.authority)}}
            ],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "muster-sandbox", "context": {"cluster": "sandbox", "user": name}}],
            "current-context": "muster-sandbox",
        }
        return self._workspace.write(f"{name}.kubeconfig", yaml.safe_dump(config))
