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
