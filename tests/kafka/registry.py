"""As much of a schema registry as gcstream uses, after Confluent's REST API reference."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

USER, PASSWORD = "gcstream", "registry:secret"


class RegistryServer(ThreadingHTTPServer):
    def __init__(self, key_store=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.schemas, self.subjects = [], {}
        self.away, self.refusal = False, None
        if key_store:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(key_store)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if key_store else 'http'}://127.0.0.1:{self.server_port}"
        self.access = {
            "schema_registry_url": self.url,
            "schema_registry_username": USER,
            "schema_registry_password": PASSWORD,
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def register(self, subject, schema):
        if schema not in self.schemas:
            self.schemas.append(schema)
        self.subjects.setdefault(subject, []).append(schema)
        return self.schemas.index(schema) + 1

    def answer(self, path, schema):
        match path:
            case ["subjects", subject, "versions"]:
                return self.refusal or (200, {"id": self.register(subject, schema)})
            case ["subjects", subject] if schema in self.subjects.get(subject, ()):
                found = {"subject": subject, "id": self.schemas.index(schema) + 1, "schema": schema}
                return 200, found | {"version": self.subjects[subject].index(schema) + 1}
            case ["schemas", "ids", number] if 0 < int(number) <= len(self.schemas):
                return 200, {"schema": self.schemas[int(number) - 1]}
        return 404, {"error_code": 40403, "message": "Schema not found"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._reply(None)

    def do_POST(self):
        self._reply(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["schema"])

    def _reply(self, schema):
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        if self.server.away:
            status, body = 503, {"error_code": 50003, "message": "No leader"}
        elif self.headers["Authorization"] != f"Basic {login}":
            status, body = 401, {"error_code": 401, "message": "Unauthorized"}
        else:
            status, body = self.server.answer(urlsplit(self.path).path.split("/")[1:], schema)
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
