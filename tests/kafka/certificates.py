"""Certificate authorities and what they sign, made with openssl."""

import subprocess

from tests.support.needs import program

NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1")


class Authority:
    def __init__(self, folder):
        self.folder, self.certificate = folder, folder / "ca.crt"
        self._request("ca", "-nodes")

    def issue(self, name, password=None, valid_for="IP:127.0.0.1"):
        """The paths of a certificate and its key."""
        self._request(
            name,
            *(("-passout", f"pass:{password}") if password else ("-nodes",)),
            *("-CA", "ca.crt", "-CAkey", "ca.key"),
            *("-addext", f"subjectAltName={valid_for}", "-addext", "basicConstraints=CA:FALSE"),
        )
        return self.folder / f"{name}.crt", self.folder / f"{name}.key"

    def key_store(self, name, valid_for="IP:127.0.0.1"):
        """A key and its certificate in one file, as Kafka takes them."""
        certificate, key = self.issue(name, valid_for=valid_for)
        store = self.folder / f"{name}.pem"
        store.write_text(key.read_text() + certificate.read_text())
        return store

    def _request(self, name, *options):
        command = [program("openssl"), "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}"]
        files = ["-out", f"{name}.crt", "-keyout", f"{name}.key"]
        subprocess.run(
            [*command, *files, *options], cwd=self.folder, check=True, capture_output=True
        )
