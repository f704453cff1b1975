"""A site with a feed, on loopback, and the times of a schedule that reads it."""

import hashlib
from contextlib import contextmanager
from datetime import date, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from xml.sax.saxutils import escape

from broadcasts.features.feeds import feed_runs
from broadcasts.models import Occurrence, Run, Schedule
from broadcasts.scheduling import firing
from subscribers import clock
from tests.harness.data import fresh

YEARLY = {"cron": "0 9 1 7 *"}
DIGEST = (
    '{% for item in data.items %}\n<a href="{{ item.link }}">{{ item.title }}</a>\n{% endfor %}'
)


def post(number, host="blog.example.org", **changes):
    """A change to None leaves that element out."""
    day = date(2020, 1, 1) + timedelta(days=number)
    return {
        "title": f"Post {number}",
        "link": f"https://{host}/posts/{number}",
        "guid": f"https://{host}/?p={number}",
        "pubDate": f"{day}T09:00Z",
        "description": f"Words of post {number}.",
    } | changes


def rss(posts):
    """`posts` are oldest first, and the feed has them newest first."""

    def item(fields):
        return "".join(f"<{name}>{escape(text)}</{name}>" for name, text in fields.items() if text)

    items = "".join(f"<item>{item(fields)}</item>" for fields in reversed(posts))
    head = "<title>Sample blog</title><link>https://blog.example.org/</link>"
    return f'<rss version="2.0"><channel>{head}{items}</channel></rss>'.encode()


@contextmanager
def site(host="127.0.0.1"):
    """It answers with `body`, or else its `posts`. While `answering` is clear, it keeps silent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = server.body or rss(server.posts)
            tag = f'"{hashlib.sha256(body).hexdigest()}"'
            is_unchanged = server.status == 200 and self.headers["If-None-Match"] == tag
            server.answers.append(status := 304 if is_unchanged else server.status)
            server.answering.wait()
            self.send_response(status)
            for name, value in {"ETag": tag, **server.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"" if is_unchanged else body)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer((host, 0), Handler) as server:
        server.posts, server.body, server.status, server.headers = [], b"", 200, {}
        server.url, server.answers = f"http://{host}:{server.server_port}/feed", []
        server.answering, server.handle_error = Event(), lambda *args: None
        server.answering.set()
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()


def make_due(*schedules):
    """In a minute that no earlier time has had, since those would share its run."""
    last = Occurrence.objects.order_by("due_at").last()
    due = last.due_at + timedelta(minutes=1) if last else clock.now() - timedelta(minutes=30)
    rows = Schedule.objects.filter(pk__in=[schedule.pk for schedule in schedules])
    rows.update(next_due_at=due, next_start_at=due)


def occur(schedule):
    """The titles that it sends, or else its outcome."""
    Run.objects.update(ended_at=clock.now())
    make_due(schedule)
    for _repeat in range(2):
        firing.fire(schedule.pk)
        feed_runs.work_on(fresh(schedule).feed_id)
    last = schedule.occurrences.latest("due_at")
    return [item["title"] for item in last.run.data["items"]] if last.run else last.outcome


def titles(*numbers):
    return [f"Post {n}" for n in numbers]
