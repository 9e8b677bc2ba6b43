from dataclasses import fields

from onyx import Result
from onyx.model import OnDisk, OutputFile
from onyx.server.render import render
from onyx.server.reply import Reply, reply_for


def result(**given):
    empty = dict.fromkeys(each.name for each in fields(Result))
    texts = dict.fromkeys(["summary", "stdout", "stderr", "compile_output"], "")
    rest = {"status": "ok", "truncated": False, "files": [], "pictures": [], "warnings": []}
    return Result(**empty | texts | rest | {"_screens": {}, "changed": ()} | given)


def test_a_reply_has_every_field_of_a_result():
    assert Reply.model_fields.keys() - {"job"} == {each.name.lstrip("_") for each in fields(Result)}


def test_only_so_many_files_are_listed_and_only_small_text_is_shown():
    contents = {"large": b"x" * 9000, "binary": b"\0"} | {f"{n}": b"text" for n in range(150)}
    files = [OutputFile(path, len(content), None, content) for path, content in contents.items()]
    reply = reply_for(result(files=files), saving=False)
    assert [file.text for file in reply.files] == [None, None, *["text"] * 98]
    assert reply.warnings[0] == "52 more files are not listed."
    assert "only listed: large, binary." in reply.warnings[1]


def test_a_diff_is_in_a_reply_whole_or_its_files_are_named():
    diff = "+x\n" * 60_000
    assert reply_for(result(diff=diff, changed=("a b", "c")), saving=False).diff == diff
    reply = reply_for(result(diff=diff * 2, changed=("a b", "c")), saving=False)
    assert reply.diff is None
    assert reply.warnings == [
        "There is no diff, since it is over 200 KiB. Added, edited or deleted: a b, c."
    ]


def test_a_file_that_cannot_be_shown_does_not_cost_the_output(tmp_path):
    gone = OutputFile("a.txt", 1, None, OnDisk((tmp_path / "gone").read_bytes))
    reply = render(result(stdout="42", files=[gone]), None)
    assert (reply.is_error, reply.structured_content["stdout"]) == (False, "42")
    assert "FileNotFoundError" in reply.structured_content["warnings"][0]
