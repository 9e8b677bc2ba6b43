"""Folders on the host, as the tests of projects and diffs see them."""

import subprocess


def tree(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file()
    }


def apply(diff, root):
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=root, check=True)


def git(root, *words):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    subprocess.run(["git", *identity, *map(str, words)], cwd=root, check=True, capture_output=True)
