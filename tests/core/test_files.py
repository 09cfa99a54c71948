import os
import stat

from plyground.core.files import write_whole


def test_a_save_outlasts_a_reader_and_a_folder_that_cannot_be_synced(tmp_path, monkeypatch):
    replace, fsync, refusals = os.replace, os.fsync, [PermissionError(13, "in use")] * 2

    def held(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    def files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(22, "Invalid argument")
        fsync(descriptor)

    monkeypatch.setattr(os, "replace", held)
    monkeypatch.setattr(os, "fsync", files_only)
    write_whole(tmp_path / "model", b"whole")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"]
