from pathlib import Path

import pytest

from onyx.languages.catalog import Catalog
from onyx.model import BadRequest, ConfigError
from tests.support.plans import plan_for
from tests.support.platforms import posix_only
from tests.support.server import onyx

HERE = Path(__file__).parent


def mount(source, target):
    return f"mounts = [{{ source = '{source}', target = '{target}' }}]"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_is_laid_over_the_bundled_one(put, tmp_path, encoding):
    text = '[limits]\r\nmemory = "512m"\r\n[languages.c]\r\nlimits = { cpus = 2 } # é\r\n'
    put({"images.toml": text.encode(encoding)})
    c = Catalog(tmp_path).find("c")
    assert (c.limits.memory, c.limits.cpus, c.limits.timeout) == (2**29, 2, 30)
    assert c.image.base == "gcc:14-trixie"


def test_bash_follows_pythons_image_and_a_recipe_never_stands_in_for_another(put, tmp_path):
    put({"images.toml": '[languages.python]\nimage = "python:3.13"'})
    bash = Catalog(tmp_path).find("bash")
    assert (bash.image.base, bash.settings.debian) == ("python:3.13", None)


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
        ('[engine]\nbackend = "dockr"', "Did you mean 'docker'?"),
        ("languages = 1", "languages: must be a table"),
        ("[limits", "line 1|end of document"),
    ],
)
def test_a_broken_overall_setting_stops_onyx(put, tmp_path, text, said):
    put({"images.toml": text})
    with pytest.raises(ConfigError, match=said) as raised:
        Catalog(tmp_path)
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
    catalog = Catalog(tmp_path)
    with pytest.raises(BadRequest, match=said):
        catalog.find("c")
    assert str(tmp_path) in catalog.problems[0]
    assert catalog.find("cpp")


@pytest.mark.parametrize(
    ("config", "python", "node"),
    [
        ("[limits]\nmax_job = 900", 120, 120),
        ("[limits]\nwait = 45", 3600, 3600),
        ("[limits]\nwait = 45\nmax_timeout = 60", 60, 60),
        ("[limits]\nwait = 45\nmax_timeout = 60\nmax_job = 900", 900, 900),
        ("[limits]\nwait = 45\n[languages.node.limits]\nmax_timeout = 10", 3600, 10),
        ("[limits]\nwait = 45\n[languages.node.limits]\nmax_job = 20", 3600, 20),
    ],
)
def test_a_job_may_take_an_hour_unless_the_operator_has_set_a_limit(tmp_path, config, python, node):
    (tmp_path / "images.toml").write_text(config)
    longest = [Catalog(tmp_path).find(name).limits.max_timeout for name in ("python", "node")]
    assert longest == [python, node]


@pytest.mark.parametrize(("config", "seconds"), [("", 120), ("[limits]\nwait = 45", 300)])
def test_a_build_gets_five_minutes_where_runs_may_be_that_long(tmp_path, config, seconds):
    (tmp_path / "images.toml").write_text(config)
    assert plan_for(Catalog(tmp_path), "rust", packages=["."]).seconds == seconds
