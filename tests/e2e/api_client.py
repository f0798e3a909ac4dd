"""An HTTP client that holds every answer to the server's own OpenAPI description."""

import http.client
import json
import re
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import jsonschema

# The ids of the operations that have succeeded in this run.
succeeded = set()


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: object


def closed(schema):
    """The description lets later releases add members, but this release must describe all of its own."""
    if isinstance(schema, list):
        return [closed(part) for part in schema]
    if not isinstance(schema, dict):
        return schema
    extra = {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
    return extra | {key: closed(part) for key, part in schema.items()}


class Api:
    def __init__(self, cluster, token=None, tls=None):
        self.url = urlsplit((cluster.dir / "run/http.url").read_text().strip())
        self.tls = tls
        self.token = cluster.out("gangway", "token")
        self.description = closed(self.send("GET", "/api/v1/openapi.json").body)
        self.token = token or self.token

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection(self.url.netloc, timeout=60, context=self.tls)
        return http.client.HTTPConnection(self.url.netloc, timeout=60)

    def _headers(self, more):
        return ({"Authorization": f"Bearer {self.token}"} if self.token else {}) | (more or {})

    def send(self, method, target, data=None, headers=None):
        """Checks nothing."""
        with closing(self.connect()) as connection:
            connection.request(method, target, data, self._headers(headers))
            response = connection.getresponse()
            text = response.read().decode()
        is_json = text and response.headers.get_content_type().endswith("json")
        return Answer(response.status, response.headers, json.loads(text) if is_json else text)

    def operations(self):
        paths = self.description["paths"]
        return [(method.upper(), path, paths[path][method]) for path in paths for method in paths[path]]

    def check(self, value, schema):
        jsonschema.Draft202012Validator(schema | {"components": self.description["components"]}).validate(value)

    def call(self, method, target, body=None, status=None, headers=None):
        """Returns the body of an answer with this status, or else of a success."""
        target = target if target == "/metrics" else "/api/v1" + target
        answer = self.send(method, target, None if body is None else json.dumps(body), headers)
        assert answer.status == status if status else answer.status in (200, 201), answer
        [operation] = [
            operation
            for its_method, path, operation in self.operations()
            if its_method == method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", path), target.partition("?")[0])
        ]
        if answer.status < 400:
            response = operation["responses"][str(answer.status)]
            succeeded.add(operation["operationId"])
            if body is not None and len(json.dumps(body)) < 10_000:
                self.check(body, operation["requestBody"]["content"]["application/json"]["schema"])
        else:
            response = self.description["components"]["responses"]["Problem"]
            assert answer.body["status"] == answer.status
        self.check(answer.body, response["content"][answer.headers.get_content_type()]["schema"])
        return answer.body

    def get(self, target, **options):
        return self.call("GET", target, **options)

    def post(self, target, body=None, **options):
        return self.call("POST", target, body, **options)

    def finish(self, job):
        ending = self.get(f"/jobs/{job}/wait?timeout=50s")
        assert ending["ended"]
        return ending["job"]["state"]

    @contextmanager
    def events(self, query="", headers=None):
        """Gives the server-sent events, one by one."""

        def each(response):
            fields = {}
            for line in response:
                if name := line.decode().partition(": ")[0].strip():
                    fields[name] = line.decode().partition(": ")[2].strip()
                    continue
                event = json.loads(fields["data"])
                self.check(event, {"$ref": "#/components/schemas/Event"})
                assert (fields["event"], fields["id"]) == (event["type"], event["cursor"])
                yield event

        with closing(self.connect()) as connection:
            connection.request("GET", "/api/v1/events" + query, headers=self._headers(headers))
            response = connection.getresponse()
            assert (response.status, response.headers.get_content_type()) == (200, "text/event-stream")
            yield each(response)
