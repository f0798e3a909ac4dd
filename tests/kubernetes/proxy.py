"""Stands between Gangway and the API server, to bring about faults that a healthy server does not have."""

import contextlib
import http.client
import http.server
import socket
import ssl
import threading

PREFIX = "/clusters/one"


class Relay(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def handle(self):
        with (contextlib.suppress(OSError, http.client.HTTPException),
              contextlib.closing(self.server.api.connect(None)) as self.upstream):
            super().handle()

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def ask(self):
        """Passes the request on, as the administrator."""
        headers = {name: self.headers[name] for name in ("Accept", "Content-Type") if name in self.headers}
        self.upstream.request(self.command, self.path, self.body, headers | self.server.api.headers)
        return self.upstream.getresponse()

    def relay(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.startswith(PREFIX):
            return self.answer(404)
        self.path = self.path.removeprefix(PREFIX)
        # First, so that a watch that has passed `meddle` is always among those to be cut.
        if "watch=1" in self.path:
            self.server.watches.append(self.connection)
        if self.server.meddle(self):
            return
        reply = self.ask()
        if "watch=1" not in self.path or reply.status != 200:
            return self.answer(reply.status, reply.read())
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        # In pieces that have nothing to do with the events' ends.
        while piece := reply.read1(700):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    do_GET = do_POST = do_PATCH = do_DELETE = relay


class Proxy(http.server.ThreadingHTTPServer):
    """`meddle(request)` may change a request, or deal with it and return True. Clients need the plane's certificate."""

    request_queue_size = 128

    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), Relay)
        self.api = plane.api
        self.meddle = lambda request: False
        self.watches = []
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=plane.dir / "ca.crt")
        tls.load_cert_chain(plane.dir / "ca.crt", plane.dir / "server.key")
        tls.verify_mode = ssl.CERT_REQUIRED
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.url = f"https://127.0.0.1:{self.server_port}{PREFIX}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def cut_watches(self):
        while self.watches:
            with contextlib.suppress(OSError):
                self.watches.pop().shutdown(socket.SHUT_RDWR)
