"""A small Schema Registry on loopback: the two requests that a consumer makes."""

import base64
import io
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import fastavro


def framed(schema_id, body):
    return b"\0" + schema_id.to_bytes(4) + body


class SchemaRegistry:
    """Set `outage` to an HTTP status, and it answers every request with that."""

    def __init__(self, login=None):
        self.outage = None
        self._login = login and "Basic " + base64.b64encode(":".join(login).encode()).decode()
        self._entries, self._named, self._parsed = {}, {}, {}
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body = registry._answer(self.path.split("?")[0], self.headers["Authorization"])
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def register(self, schema, references=()):
        """Stores it under the subject of its own name; `references` are such names. Returns its id."""
        schema_id = len(self._parsed) + 1
        self._named.pop(schema["name"], None)
        self._parsed[schema_id] = fastavro.parse_schema(schema, self._named if references else {})
        self._named[schema["name"]] = schema
        entry = {"schema": json.dumps(schema)}
        if references:
            entry["references"] = [{"name": name, "subject": name, "version": 1} for name in references]
        self._entries[f"/schemas/ids/{schema_id}"] = entry
        self._entries[f"/subjects/{schema['name']}/versions/1"] = entry
        return schema_id

    def encode(self, schema_id, record):
        body = io.BytesIO()
        fastavro.schemaless_writer(body, self._parsed[schema_id], record)
        return framed(schema_id, body.getvalue())

    def _answer(self, path, authorization):
        if self.outage:
            return self.outage, {"error_code": self.outage, "message": "Unavailable"}
        if self._login and authorization != self._login:
            return 401, {"error_code": 401, "message": "Unauthorized"}
        if path in self._entries:
            return 200, self._entries[path]
        known_route = path.startswith("/schemas/ids/")
        return 404, {"error_code": 40403 if known_route else 404, "message": "Not found"}
