import json
from pathlib import Path

import pytest

from onyx.errors import BadRequest, ConfigError
from onyx.languages.registry import Registry
from onyx.server.describe import description, input_schema
from onyx.units import parse_size
from tests.support.platforms import posix_only
from tests.support.server import onyx

EXECUTOR = "from onyx import Executor\nclass A(Executor):\n    name = 'a'\n    image = 'a'\n"
HERE = Path(__file__).parent


def mount(source, target):
    return f"mounts = [{{ source = '{source}', target = '{target}' }}]"


@pytest.mark.parametrize(
    ("text", "size"),
    [("512m", 2**29), ("2GB", 2**31), ("1 GiB", 2**30), ("1.5k", 1536), ("100", 100), ("7 b", 7)],
)
def test_sizes(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_is_laid_over_the_bundled_one(put, tmp_path, encoding):
    text = '[limits]\r\nmemory = "512m"\r\n[languages.c]\r\nlimits = { cpus = 2 } # é\r\n'
    put({"images.toml": text.encode(encoding)})
    c = Registry(tmp_path).find("c")
    assert (c.limits.memory, c.limits.cpus, c.limits.timeout) == (2**29, 2, 30)
    assert c.image == "gcc:12-bookworm"


def test_bash_follows_pythons_image_and_a_recipe_never_stands_in_for_another(put, tmp_path):
    put({"images.toml": '[languages.python]\nimage = "python:3.13"'})
    bash = Registry(tmp_path).find("bash")
    assert (bash.image, bash.settings.debian) == ("python:3.13", None)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[limit]", "unknown key 'limit'. Did you mean 'limits'?"),
        ("[limits]\nmemroy = 1", "limits: unknown key 'memroy'. Did you mean 'memory'?"),
        ('[limits]\nmemory = "lots"', "limits.memory: 'lots' is not a size"),
        ("[limits]\nmemory = 512", "Is the unit missing?"),
        ("[limits]\nprocesses = 0", "limits.processes"),
        ("[limits]\ntimeout = true", "limits.timeout"),
        ('[engine]\nwaive = ["swop"]', "Did you mean 'swap'?"),
        ('[files]\noutput_dir = "out"', "must be an absolute path"),
        ("languages = 1", "languages: must be a table"),
        ("[limits", "line 1|end of document"),
    ],
)
def test_a_broken_overall_setting_stops_onyx(put, tmp_path, text, said):
    put({"images.toml": text})
    with pytest.raises(ConfigError, match=said) as raised:
        Registry(tmp_path)
    assert str(raised.value).startswith(str(tmp_path / "images.toml"))


def test_the_server_says_why_it_does_not_start(put, tmp_path):
    put({"images.toml": "[limits]\ncpu = 1"})
    done = onyx("serve", env={"ONYX_CONFIG_DIR": str(tmp_path)})
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.endswith("Did you mean 'cpus'?\n")


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ('network = "restrcted"', "Did you mean 'restricted'?"),
        ('netwrok = "none"', "Did you mean 'network'?"),
        ('limits = { memory = "x" }', "languages.c.limits.memory"),
        ('grant = ["rot"]', "Did you mean 'root'?"),
        ('env = ["AWS_SECRET_ACCESS_KEY"]', "looks like a credential"),
        ('env = ["github_token"]', "looks like a credential"),
        ('env = "TZ"', "must be a list"),
        pytest.param(mount("/", "/host"), "sockets or devices", marks=posix_only),
        (mount(HERE / "absent", "/data"), "not a file or a directory"),
        (mount(HERE, "/workspace"), "writable space"),
        pytest.param(mount("~nobody-at-all/x", "/x"), "absolute path", marks=posix_only),
        ('packages = ["a"]', "takes no packages"),
        ('run = ["a"]', "both `source` and `run`"),
        ('image_of = "pyton"', "Did you mean 'python'?"),
        ('dockerfile = "absent"', "No such file"),
    ],
)
def test_a_broken_table_takes_out_its_language_alone(put, tmp_path, line, said):
    put({"images.toml": f"[languages.c]\n{line}"})
    registry = Registry(tmp_path)
    with pytest.raises(BadRequest, match=said):
        registry.find("c")
    assert str(tmp_path) in registry.problems[0]
    assert registry.find("cpp")


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("executors/a.py", "def", "SyntaxError"),
        ("executors/a.py", "\nraise SystemExit(1)", "line 2: SystemExit"),
        ("executors/a.py", "", "no Executor subclass"),
        ("executors/a.py", EXECUTOR + "    sorce = 'a'", "Did you mean 'source'?"),
        ("executors/a.py", EXECUTOR + "    source = 'a'\n    run = ('a')", "tuple of strings"),
        ("sandboxes/a/config.json", "{", "line 1"),
        ("sandboxes/a/config.json", '{"security": {"readonly": 1}, "id": "a", "entrypoint": "a", "command": ["a"]}', "Did you mean 'readOnly'?"),  # noqa: E501
        ("images.toml", "[languages.js]", "Did you mean 'node'?"),
        ("images.toml", "[languages.pyhton]", "Did you mean 'python'?"),
    ],
    ids=range(9),
)  # fmt: skip
def test_a_broken_language_is_reported_and_the_rest_work(put, tmp_path, registry, path, text, said):
    put({path: text})
    broken = Registry(tmp_path)
    [problem] = broken.problems
    assert said in problem
    assert str(tmp_path / path) in problem
    assert [each.name for each in broken] == [each.name for each in registry]


def test_a_sandbox_folder_cannot_exceed_the_operators_limits(put, tmp_path):
    sandbox = {"id": "a", "image": "a", "entrypoint": "a", "command": ["a"], "timeout": 999}
    sandbox["resources"] = {"cpu": 2, "memory": 4096}
    put({"sandboxes/a/config.json": json.dumps(sandbox)})
    put({"images.toml": '[limits]\nmemory = "128m"\nmax_timeout = 10'})
    language = Registry(tmp_path).find("a")
    limits = language.limits
    assert (limits.cpus, limits.memory, limits.max_timeout) == (2, 2**27, 10)
    assert "memory, timeout" in language.traits.warnings[0]


def test_bash_outlives_a_broken_python_table(put, tmp_path):
    put({"images.toml": "[languages.python]\nlimits = { cpus = 0 }"})
    assert Registry(tmp_path).find("bash").image == "python:3.11-slim-bookworm"


def test_the_description_stays_small_with_many_languages(put, tmp_path):
    table = '[languages.lang%d]\nimage = "a:1"\nsource = "a"\nrun = ["a"]\ndescription = "%s"\n'
    roots = f"[files]\nproject_roots = ['{tmp_path}']\n"
    put({"images.toml": roots + "".join(table % (n, "é" * 500) for n in range(30))})
    registry = Registry(tmp_path)
    text = description(registry)
    assert len(text) < 2000
    assert len(text.encode()) + len(json.dumps(input_schema(registry))) < 4000
    assert "- lang29" in text
