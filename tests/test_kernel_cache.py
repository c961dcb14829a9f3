"""Where kernels go in a read-only install. Root can write anywhere, so the tests say which folders are read-only."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from engine import kernel_cache as module
from engine.kernel_cache import kernel_cache


@pytest.fixture
def read_only(tmp_path, monkeypatch):
    """The folders, with all that is in them, that cannot be written to."""
    folders, is_writable = [], module._is_writable
    monkeypatch.setattr(module.platformdirs, "user_cache_path", lambda name, **_: tmp_path / "home" / name)
    monkeypatch.setattr(module.tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(
        module,
        "_is_writable",
        lambda path, *mode: not any(map(path.is_relative_to, folders)) and is_writable(path, *mode),
    )
    return folders


def test_the_kernels_of_a_read_only_image_are_copied_to_a_private_folder(read_only, tmp_path):
    (image := tmp_path / "image" / "search").mkdir(parents=True)
    (image / "advance.nbc").write_text("compiled")
    assert kernel_cache(str(image.parent)) == str(image.parent)
    read_only.append(image.parent)
    folder = Path(kernel_cache(str(image.parent)))
    assert (folder, stat.S_IMODE(folder.stat().st_mode)) == (tmp_path / "home" / "allears", 0o700)
    assert (folder / "search" / "advance.nbc").read_text() == "compiled"


def test_with_no_home_they_are_kept_in_a_temporary_folder_unless_others_can_write_to_it(read_only, tmp_path):
    read_only += [Path(module.__file__).parent, tmp_path / "home"]
    usual = tmp_path / f"allears-kernels-{os.getuid()}"
    assert kernel_cache("") == kernel_cache("") == str(usual)
    usual.chmod(0o777)
    other = Path(kernel_cache(""))
    assert (other != usual, stat.S_IMODE(other.stat().st_mode)) == (True, 0o700)


def test_a_cached_kernel_follows_a_change_to_a_kernel_that_it_reaches_through_another_file(tmp_path):
    def write(name, imports, value):
        source = f"from engine.arrays import kernel\n{imports}\n@kernel\ndef {name}():\n    return {value}\n"
        (tmp_path / f"{name}.py").write_text(source)

    write("middle", "from inner import inner", "inner()")
    write("outer", "from middle import middle", "middle()")
    for value in "1", "22":
        write("inner", "", value)
        command = [sys.executable, "-c", "from outer import outer; print(outer())"]
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == value
