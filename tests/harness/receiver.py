from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


@contextmanager
def receiver():
    """A web server that keeps each request in `calls`, and answers with `status` and `headers`.

    While `answering` is clear, it takes requests and leaves them unanswered.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status = server.status
            server.calls.append(self)
            server.answering.wait()
            self.send_response(status)
            for name, value in server.headers.items():
                self.send_header(name, value)
            self.end_headers()

        do_GET = do_POST

    with _Server(("127.0.0.1", 0), Handler) as server:
        server.calls, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        server.headers, server.answering = {"Location": "/elsewhere"}, Event()
        server.answering.set()
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()
