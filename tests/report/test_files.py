"""Writing a report to a file."""

import errno
import os
from pathlib import Path

import pytest

from cvaudit import InputError
from cvaudit.report import check_writable
from cvaudit.report.files import write_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and named pipes")


def test_the_file_holds_the_returned_text_in_utf8(sound, tmp_path):
    path = tmp_path / "report.html"
    path.write_text("old")

    assert sound.to_html(str(path)).encode() == path.read_bytes()
    assert list(tmp_path.iterdir()) == [path]


def test_checking_a_path_changes_nothing(tmp_path):
    old = tmp_path / "old.html"
    old.write_text("old")

    check_writable(old)
    check_writable(tmp_path / "new.html")

    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "old"


@pytest.mark.parametrize(
    ("name", "message"),
    [("missing/report.json", "no folder .*missing.* Create it"), (".", "it is a folder")],
)
def test_a_bad_path_gets_its_cause_and_a_remedy(sound, tmp_path, name, message):
    for attempt in (check_writable, sound.to_json, sound.to_html):
        with pytest.raises(InputError, match=message):
            attempt(tmp_path / name)


def test_a_full_disk_leaves_the_old_report_whole(sound, tmp_path, monkeypatch):
    def fill_the_disk(file, content):
        file.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "report.json"
    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)

    with pytest.raises(InputError, match="no space left"):
        sound.to_json(path)

    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@posix_only
def test_a_link_is_written_through(sound, tmp_path):
    link = tmp_path / "latest.json"
    link.symlink_to(tmp_path / "report.json")

    assert sound.to_json(link) == (tmp_path / "report.json").read_text()
    assert link.is_symlink()


@posix_only
def test_a_pipe_is_written_into_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "report")

        assert reader.read() == "report"
    assert pipe.is_fifo()
