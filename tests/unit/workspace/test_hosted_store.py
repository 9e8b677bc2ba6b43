import os
import shutil
import time

import pytest

from onyx.workspace.hosted import store as module
from onyx.workspace.hosted.store import Draft, OverQuota, Store
from tests.support.released import FILES_1


@pytest.fixture
def store(catalog, tmp_path, monkeypatch):
    monkeypatch.setenv("ONYX_STATE_DIR", str(tmp_path))
    return Store(catalog.settings.http.model_copy(update={"quota": 10}))


def upload(folder, name, content):
    draft = Draft(folder, name, 0)
    try:
        draft.write(content)
        draft.commit()
    finally:
        draft.discard()


def test_the_first_layout_opens(store):
    shutil.copytree(FILES_1, store.root, dirs_exist_ok=True, copy_function=shutil.copy)
    [entry] = store.of("token:one").entries()
    assert (entry.name, entry.path.read_bytes()) == ("données/é.csv", b"1,2")


def test_the_running_count_follows_what_is_replaced_refused_and_deleted(store):
    folder = store.of("a")
    for _ in range(3):
        upload(folder, "a", bytes(6))
        with pytest.raises(OverQuota):
            upload(folder, "b", bytes(5))
    folder.delete("a")
    upload(folder, "b", bytes(10))
    assert [(each.name, each.size) for each in folder.entries()] == [("b", 10)]


def test_a_file_that_is_deleted_meanwhile_makes_room_only_once(store):
    upload(folder := store.of("a"), "a", bytes(8))
    (draft := Draft(folder, "a", 0)).write(bytes(8))
    folder.delete("a")
    with pytest.raises(OverQuota):
        draft.write(bytes(8))


def test_the_number_of_files_is_limited(store, monkeypatch):
    monkeypatch.setattr(module, "MOST_FILES", 2)
    for name in "abb":
        upload(store.of("a"), name, b"")
    with pytest.raises(OverQuota, match="more than 2 files"):
        store.of("a").create("c")


@pytest.mark.parametrize(("age", "left"), [(60, 1), (700, 0)])
def test_what_a_dead_server_left_stops_counting_and_then_goes(store, age, left):
    Draft(store.of("a"), "a", 0).write(bytes(9))
    [part] = store.root.glob("*/*.part")
    os.utime(part, (time.time() - age,) * 2)
    upload(Store(store.settings).of("a"), "a", bytes(9))
    assert len(list(store.root.glob("*/*.part"))) == left
