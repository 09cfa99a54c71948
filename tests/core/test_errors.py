import pytest

from plyground.core.errors import CheckpointError, PlygroundError, os_errors


def test_a_failed_file_operation_names_the_action_and_the_cause(tmp_path):
    with pytest.raises(CheckpointError) as caught, os_errors("read the net", CheckpointError):
        (tmp_path / "net").read_bytes()
    assert str(caught.value) == "cannot read the net: No such file or directory"
    assert isinstance(caught.value.__cause__, FileNotFoundError)


def test_an_error_with_no_number_gives_its_own_words():
    with pytest.raises(PlygroundError, match=r"^cannot write it: odd$"), os_errors("write it"):
        raise OSError("odd")
