"""A session is one small computer: one workspace, a shell's variables, and processes that stay."""

import time
import uuid
from itertools import pairwise

import pytest

LISTING = "find . -mindepth 1 ! -name '*.sh' -printf '%p %y %m %l\\n' | LC_ALL=C sort"
TICKER = "while :; do echo tick; echo tock >&2; echo >>/tmp/ticks; sleep 0.02; done"


@pytest.fixture
def run(server):
    name = uuid.uuid4().hex
    return lambda language, code, **more: server.run(language, code, session=name, **more)


def test_modes_links_folders_times_and_deletions_follow_the_name(run):
    made = r"""
        mkdir -p empty locked was/folder; echo 1 >secret; echo 2 >locked/in; echo 3 >was/file
        echo 4 >$'odd\n\xff name'; echo 5 >gone; ln -s /etc/passwd link
        head -c 9M /dev/urandom >big
        chmod 600 secret; chmod 555 locked; chmod 777 empty; touch -d @1000000000.5 secret
    """
    look = f"{LISTING}; stat -c %.1Y secret; md5sum big locked/in"
    before = run("bash", made + look)
    there = run("node", look, shell=True)
    assert (there.stdout, there.session, there.files) == (before.stdout, "resumed", [])
    changed = """
        rm -r gone was/folder was/file link; echo 6 >was/folder; mkdir was/file link
        chmod 640 secret; echo 7 >locked/in; chmod 400 big
    """
    after = run("node", changed + look, shell=True)
    assert run("bash", look).stdout == after.stdout != before.stdout


def test_only_what_has_changed_is_carried_and_an_open_file_stays_the_same(run):
    run("python", "log = open('log', 'a', 1); log.write('one\\n')", files={"still": "x"})
    identity = run("bash", "stat -c '%i %.9Z' still").stdout
    run("node", "require('fs').appendFileSync('log', 'two\\n')")
    run("python", "log.write('three\\n')")
    assert run("bash", "stat -c '%i %.9Z' still; cat log").stdout == f"{identity}one\ntwo\nthree\n"
    run("node", "mv log log.1", shell=True)
    assert "had it open: log. Open it again" in run("python", "log.closed").warnings[0]


def test_a_write_through_mapped_memory_is_carried(run):
    code = "import mmap; file = open('a', 'w+b'); file.truncate(2**23); m = mmap.mmap(file.fileno(), 0)"  # noqa: E501
    for each in code, "m[0] = 65", "pass", "pass", "m[0] = 66":
        run("python", each)
    assert run("node", "head -c 1 a", shell=True).stdout == "B"


def test_a_file_that_cannot_be_read_stays_where_it_is(run):
    assert "will not outlast the sandbox" in run("bash", "echo 1 >a; chmod 0 a").text
    assert run("node", "ls", shell=True).stdout == "script.sh\n"
    assert run("bash", "chmod 600 a; cat a").stdout == "1\n"


def test_languages_that_share_an_image_keep_their_own_variables(run):
    run("node", "let n = 'node'")
    run("typescript", "let n: string = 'typescript'")
    for language in ["node", "typescript", "typescript", "node"]:
        assert run(language, "console.log(n)").stdout == f"{language}\n"


@pytest.mark.parametrize(
    "ending",
    [
        "",
        "trap 'echo bye' EXIT; exit 1",
        "trap : EXIT ERR; set -e; false",
        "trap : EXIT; trap - EXIT; set -eu; : $no",
        "g() { local A=local B; local -n r=C; h; }; h() { local A=2 USER=u; exit 1; }; g",
    ],
)
def test_a_shell_keeps_its_variables_however_the_script_ends(run, ending):
    code = "export A='a  \"b\"\n'; readonly B=(1 '2 3'); declare -A C=([k]=v); unset USER; cd /tmp"
    first = run("bash", f"{code}; f() {{ echo f$1; }}; set -o pipefail; {ending}")
    assert first.exit_code == (1 if ending else 0)
    reply = run("bash", 'printenv A; echo "${B[1]} ${C[k]} ${USER-none} $PWD"; false | f 1 && B=')
    assert (reply.stdout, reply.stderr, reply.status) == (
        'a  "b"\n\n2 3 v none /workspace\nf1\n',
        "",
        "ok",
    )


@pytest.mark.parametrize(
    "script",
    [
        '[[ $BASH_SOURCE = "$0" ]] && echo $0 $# $2; (return 0 2>/dev/null) || echo run\nnonsense',
        "trap 'echo oops $LINENO' ERR; false; set -e; [ -f nope ] && echo yes",
        "set -euxo pipefail; f() { local t=1; trap 'echo $? $t' EXIT; exit 4; }; f",
        "trap 'echo end' EXIT; f() { trap 'echo left' RETURN; echo; }; f; (trap 'echo sub' EXIT)",
    ],
)
def test_a_script_does_what_it_does_without_a_session(server, run, script):
    alone, within = (call("bash", script, args=["a", "b"]) for call in (server.run, run))
    assert (within.stdout, within.exit_code) == (alone.stdout, alone.exit_code)
    assert within.stderr == alone.stderr


def test_a_database_that_two_languages_use_loses_no_row(run):
    connect = "import sqlite3; db = sqlite3.connect('db', isolation_level=None); "
    run("python", connect + "db.executescript('pragma journal_mode = wal; create table t(n)')")
    insert = "const db = new (require('node:sqlite').DatabaseSync)('db'); db.exec('insert into t values (1)')"  # noqa: E501
    run("node", f"{insert}; db.close()")
    reply = run("python", "db.execute('insert into t values (2)')")
    assert "The python variables went with it" in reply.warnings[0]
    assert run("python", connect + "db.execute('select n from t').fetchall()").value == "[(1,)]"


def test_an_activated_environment_lasts(run):
    run("bash", "python -m venv --without-pip .venv && . .venv/bin/activate")
    assert run("python", "which python", shell=True).stdout == "/workspace/.venv/bin/python\n"
    run("bash", "deactivate")
    assert ".venv" not in run("bash", "which python; echo $VIRTUAL_ENV").stdout


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("bash", f"sh -c '{TICKER}' &"),
        ("python", f"import subprocess; ticker = subprocess.Popen(['sh', '-c', '{TICKER}'])"),
        (
            "node",
            f"require('child_process').spawn('sh', ['-c', '{TICKER}'], {{stdio: 'inherit'}}).unref()",  # noqa: E501
        ),
        (
            "java",
            "class A { public static void main(String[] a) throws Exception {"
            f' new ProcessBuilder("sh", "-c", "{TICKER}").inheritIO().start(); }} }}',
        ),
    ],
    ids=["bash", "python", "node", "java"],
)
def test_what_is_left_running_goes_on_and_its_output_is_in_no_other_result(run, language, code):
    assert "Still running" in run(language, code).warnings[-1]
    wait = "rm -f /tmp/ticks; until [ -s /tmp/ticks ]; do sleep 0.02; done; sleep 0.1; echo own"
    reply = run(language, wait, shell=True, files={"given": "a"})
    assert (reply.stdout, reply.stderr) == ("own\n", "")
    assert "(sh -c while :; do echo tick" in reply.warnings[0]
    if own := {"python": "import time; time.sleep(0.1)", "node": "setTimeout(Date, 100)"}.get(
        language
    ):
        assert run(language, own).text.startswith("Ran successfully.\n[warnings]")
    assert run(language, "kill -9 -1", shell=True).status == "ok"
    assert "Still running" not in run(language, "true", shell=True).text


def test_what_is_left_running_is_frozen_between_calls(run):
    wait = "lines=$(wc -l <clock); until (($(wc -l <clock) > lines + 1)); do sleep 0.02; done"
    run("bash", f"touch clock; while :; do date +%s.%N >>clock; sleep 0.02; done & {wait}")
    time.sleep(1)
    times = map(float, run("bash", f"{wait}; cat clock").stdout.split())
    assert max(later - earlier for earlier, later in pairwise(times)) >= 1


def test_a_flood_of_output_does_not_block_what_is_left_running(run):
    run("bash", "(until [ -e go ]; do sleep 0.02; done; head -c 9M /dev/zero; touch done) &")
    assert run("bash", "touch go; until [ -e done ]; do sleep 0.02; done").stdout == ""


def test_a_calls_last_output_is_whole_even_if_it_kills_the_relays(run):
    reply = run("bash", "sleep 99 & pkill cat; seq 100000; echo last >&2")
    assert (reply.stdout[-7:], reply.stderr) == ("100000\n", "last\n")


def test_a_server_in_a_runtime_answers_a_script(run):
    run(
        "node",
        "require('http').createServer((_, r) => r.end(console.log(1) ?? 'a')).listen(8019).unref()",
    )
    get = "node -e \"fetch('http://127.0.0.1:8019').then((r) => r.text()).then(console.log)\""
    assert run("node", get, shell=True).stdout == "a\n"
    elsewhere = run("node", "sleep 99 &", shell=True).warnings[0].partition("(")[2]
    assert elsewhere.startswith("sleep 99)")
    assert "only during calls in node" in run("bash", "true").warnings[0]


def test_a_timeout_ends_only_what_its_call_started(run):
    run("bash", "(until [ -e go ]; do sleep 0.02; done; sleep 901; :) &")
    run("python", "import subprocess as s; first = s.Popen(['sleep', '902'])")
    code = "open('go', 'w'); s.Popen(['setsid', 'sleep', '903']); s.run('sleep 904', shell=True)"
    assert run("python", code, timeout=1).status == "timeout"
    assert run("bash", "setsid sleep 905 & sleep 906", timeout=1).status == "timeout"
    assert run("bash", "pgrep -af '^sleep 90' | cut -d ' ' -f 3 | sort").stdout == "901\n902\n"
    assert run("python", "first.poll() is None").value == "True"


def test_a_session_at_its_process_cap_can_clear_it(run):
    fill = "import subprocess as s\nwhile 1: s.Popen(['sleep', '99'])"
    assert "BlockingIOError" in run("bash", f'exec python -c "{fill}"').stderr
    assert run("bash", "echo $((6 * 7))", files={"a": "b"}).stdout == "42\n"
    run("bash", "kill -9 -1")
    reply = run("bash", "cat a")
    assert (reply.stdout, reply.session, reply.warnings) == ("b", "resumed", [])
