"""One session through a long day: nothing on disk is lost, and each reply says what is back."""

import pytest

from tests.support.server import eventually

TABLE = """
import numpy as np, pandas as pd
n = 2_700_000
table = pd.DataFrame({"id": np.arange(n), "amount": np.arange(n) % 97, "note": "x" * 27})
table.to_csv("table.csv", index=False)
open("total.txt", "w").write(str(table.amount.sum()))
"""
APP = """
import http.server
class App(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200), self.end_headers()
        self.wfile.write(open("total.txt", "rb").read())
http.server.HTTPServer(("", 8000), App).serve_forever()
"""
GET = "python -c \"import urllib.request as u; print(u.urlopen('$URL').read().decode())\""
START = f"export URL=http://127.0.0.1:8000; python app.py & until {GET} 2>/dev/null; do :; done"
LINES = """
let lines = 0;
for await (const part of require('fs').createReadStream('table.csv'))
  for (const byte of part) lines += byte === 10;
require('fs').writeFileSync('lines.txt', String(lines));
"""
DOUBLE = """
#include <stdio.h>
int main(void) {
  long n;
  FILE *file = fopen("total.txt", "r+");
  if (fscanf(file, "%ld", &n) == 1) rewind(file), fprintf(file, "%ld", 2 * n);
}
"""
TOTAL = sum(n % 97 for n in range(2_700_000))


@pytest.mark.slow
def test_a_long_day(serve, tmp_path):
    def start(config=""):
        return serve(f"[pool]\nsize = 0\n{config}", env={"ONYX_STATE_DIR": str(tmp_path / "state")})

    def run(language, code, **more):
        reply = server.run(language, code, session="day", **more)
        assert reply.status == "ok", reply
        return reply

    def kill():
        server.process.kill()
        eventually(lambda: not server.containers())

    def assert_it_is_back(sums, why):
        reply = run("bash", "md5sum *.csv *.txt app.py; echo -n $URL; ! pgrep -f app.py")
        assert (reply.stdout, reply.session, reply.files) == (sums, "new", [])
        [warning] = reply.warnings
        assert all(each in warning for each in ("are gone", why, "are back", "table.csv"))

    server = start()
    assert max(each["size"] for each in run("python", TABLE).files) > 100e6
    assert "python app.py" in run("bash", START, files={"app.py": APP}).warnings[-1]
    assert "only during calls in python, bash" in run("node", LINES).warnings[-1]
    run("c", DOUBLE)
    assert run("bash", f"{GET}; cat lines.txt").stdout == f"{2 * TOTAL}\n2700001"
    assert run("python", "len(table)").value == "2700000"
    sums = run("bash", "md5sum *.csv *.txt app.py").stdout

    kill()
    server = start()
    assert_it_is_back(sums, "its sandbox has ended")
    run("c", DOUBLE)
    assert run("bash", START).stdout == f"{4 * TOTAL}\n"
    sums = run("bash", "md5sum *.csv *.txt app.py").stdout

    kill()
    server = start("[sessions]\nidle = 3")
    assert_it_is_back(sums, "its sandbox has ended")
    sums = run("node", "echo lunch >note.txt; md5sum *.csv *.txt app.py", shell=True).stdout
    eventually(lambda: not server.containers())
    assert_it_is_back(sums, "idle for 3 s")
    reply = run("python", "import pandas; int(pandas.read_csv('table.csv').amount.sum())")
    assert (reply.value, reply.session, reply.warnings) == (str(TOTAL), "resumed", [])
