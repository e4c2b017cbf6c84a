"""usage: test_store.py PORT

A remote store on the loopback address. All of these share one set of entries:

/plain      behaves
/flaky      answers every third request, by chance, with 503
/busy-N     answers its first N requests with 503
/later-N    answers everything with 429, and asks to be left alone for N seconds
/dropping   closes the connection at every other request
/together-N answers no request until N are waiting, and with 403 if that never happens
/sign-in    answers everything with success and a web page
/forgetful  reports success for a write, and keeps nothing
/huge       announces 5 GiB, and sends none of it
/no-bucket  says that there is no such bucket
/bucket     checks signatures as S3 does, for the key "id" and "secret" in the region eu-north-1
"""

import collections
import contextlib
import hashlib
import hmac
import http.server
import random
import sys
import threading

REGION = "eu-north-1"
entries = {}
seen = collections.Counter()
barriers = {}
lock = threading.Lock()
chance = random.Random(17)


def s3_error(code, more=""):
    return f"<Error><Code>{code}</Code>{more}</Error>".encode()


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1

    def log_message(self, *_):
        pass

    def refusal_of_signature(self):
        _, _, listed = self.headers["Authorization"].partition(" ")
        fields = dict(field.strip().split("=") for field in listed.split(","))
        _, *scope = fields["Credential"].split("/")
        if scope[1] != REGION:
            return 400, s3_error(
                "AuthorizationHeaderMalformed", f"<Region>{REGION}</Region>"
            )
        signed = fields["SignedHeaders"].split(";")
        if any(
            name.startswith(("x-amz-", "content-type")) and name not in signed
            for name in map(str.lower, self.headers)
        ):
            return 403, s3_error("AccessDenied")
        lines = [self.command, self.path, ""]
        lines += [f"{name}:{self.headers[name]}" for name in signed]
        lines += ["", fields["SignedHeaders"], self.headers["x-amz-content-sha256"]]
        digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()
        text = "\n".join(
            ["AWS4-HMAC-SHA256", self.headers["x-amz-date"], "/".join(scope), digest]
        )
        signature = b"AWS4secret"
        for part in [*scope, text]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        if signature.hex() != fields["Signature"]:
            return 403, s3_error("SignatureDoesNotMatch")
        return None

    def decide(self, mood, name, body):
        kind, _, number = mood.rpartition("-")
        with lock:
            seen[mood] += 1
            count, is_unlucky = seen[mood], chance.randrange(3) == 0
            if kind == "together":
                barriers.setdefault(mood, threading.Barrier(int(number)))
        if (mood == "flaky" and is_unlucky) or (
            kind == "busy" and count <= int(number)
        ):
            return 503, b""
        if kind == "later":
            return 429, b""
        if mood == "dropping" and count % 2 == 1:
            return None, b""
        if mood == "sign-in":
            return 200, b"<html>Please sign in</html>"
        if mood == "no-bucket":
            return 404, s3_error("NoSuchBucket")
        if mood == "bucket" and (refusal := self.refusal_of_signature()):
            return refusal
        if kind == "together":
            try:
                barriers[mood].wait(20)
            except threading.BrokenBarrierError:
                return 403, b""
        if self.command == "PUT":
            if mood != "forgetful":
                entries[name] = body
            return 200, b""
        return (200, entries[name]) if name in entries else (404, b"")

    def do_GET(self):
        mood, _, name = self.path[1:].partition("/")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer = (
            (204, b"") if mood == "ready" else self.decide(mood, name, body)
        )
        if mood != "ready":
            with lock:
                print(self.command, status, file=log, flush=True)
        self.close_connection = status is None
        if status is not None:
            self.send_response(200 if mood == "huge" else status)
            self.send_header(
                "Content-Length", 5 << 30 if mood == "huge" else len(answer)
            )
            if status == 429:
                self.send_header("Retry-After", mood.rpartition("-")[2])
            self.end_headers()
            self.wfile.write(answer)

    do_PUT = do_GET

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 4096


with open("requests.log", "w") as log:
    Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
