"""Where `check` puts the copy of a file, on Windows too."""

from pathlib import PureWindowsPath

import pytest

from duckprivate.cli.mirror import local_path, under_root, without_root

ROOT = PureWindowsPath(r"C:\Temp\duckprivate-1\mirror")
PATHS = [r"C:\data\a.csv", r"D:\data\a.csv", r"\\server\share\data\a.csv", r"\\other\share\data\a.csv"]


@pytest.mark.parametrize("real", PATHS)
def test_a_copy_lies_in_the_mirror_and_leads_back_to_its_file(real):
    copy = under_root(PureWindowsPath(real), ROOT)
    assert copy.is_relative_to(ROOT)
    assert without_root(f'No file "{copy}".', ROOT) == f'No file "{real}".'
    assert without_root(copy.as_posix(), ROOT) == real.replace("\\", "/")


@pytest.mark.parametrize(("long", "short"), [(r"\\?\C:\a", r"C:\a"), (r"\\?\UNC\server\share\a", r"\\server\share\a")])
def test_both_spellings_of_a_windows_path_have_one_copy(long, short):
    assert under_root(PureWindowsPath(long), ROOT) == under_root(PureWindowsPath(short), ROOT)


@pytest.mark.parametrize(
    ("url", "path"),
    [
        ("file:///C:/a.csv", "C:/a.csv"),
        ("file:///a.csv", "/a.csv"),
        ("file://localhost/a.csv", "/a.csv"),
        ("file:/a", "/a"),
    ],
)
def test_a_file_url_is_its_path(url, path):
    assert local_path(url) == path
