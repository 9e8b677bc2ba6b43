from pathlib import Path

from tests.support.server import onyx


def test_each_run_gets_a_folder_and_nothing_escapes_it(serve, tmp_path):
    server = serve(flags=["--output-dir", tmp_path / "out"])
    code = r"""
        head -c 40000000 /dev/zero | tr '\0' x >large; mkdir -p d; echo $1 >d/small
        ln -s /etc/passwd link; truncate -s 1T sparse; echo >'..\up'
    """
    first, second = (server.run("bash", code, args=[word]) for word in ("one", "two"))
    saved = [{file["path"]: file["saved_to"] for file in each.files} for each in (first, second)]
    assert [Path(each["d/small"]).read_text() for each in saved] == ["one\n", "two\n"]
    assert Path(saved[0]["large"]).read_bytes() == b"x" * 40_000_000
    assert saved[0]["large"] in first.text
    assert "not saved: sparse" in " ".join(first.warnings)
    folder = Path(saved[0]["large"]).parent
    assert {path.name for path in folder.iterdir()} == {"large", "d", ".._up"}
    assert folder.parent == tmp_path / "out"


def test_a_directory_that_cannot_be_made_costs_only_a_warning(serve, put, tmp_path):
    put({"file": ""})
    reply = serve(f'[files]\noutput_dir = "{tmp_path}/file/out"').run("bash", "echo 1 >a")
    assert reply.files[0]["text"] == "1\n"
    assert "Nothing was saved" in reply.warnings[0]


def test_onyx_run_saves_files_and_figures(put, tmp_path):
    put({"a.py": "import matplotlib.pyplot as p\np.plot([1]); p.show(); open('a.txt', 'w')"})
    done = onyx("run", "--output-dir", "out", "--package", "matplotlib", "a.py", cwd=tmp_path)
    assert sorted(path.suffix for path in tmp_path.glob("out/*/*")) == [".png", ".txt"], done.stderr
