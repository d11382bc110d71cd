import pytest
from turbod_worker.warm.leading_imports import head, leading_imports


@pytest.mark.parametrize(
    "source, names",
    [
        ("'doc'\nimport a, b\nX = 1\nfrom ..utils import c", ["a", "b", "pkg.utils"]),
        ("import a\nsys.path.append('x')\nimport b", ["a"]),
        ("import a\nif X:\n    import b", ["a"]),
        ("try:\n    import a\nexcept ImportError:\n    a = None\nimport b", ["a", "b"]),
        ("import a\ndef broken(", []),
    ],
)
def test_only_imports_that_nothing_precedes_are_run_ahead(source, names):
    groups = leading_imports(source.encode(), "pkg.modules.probe")
    assert [item.name for group in groups for item in group.imports] == names


def test_the_head_has_every_top_level_import():
    top = b"import a\ndef f(): pass\ntry:\n    import b\nexcept ImportError:\n    pass\n"
    assert head(top + b"@wrapped\ndef main():\n    import c\n") == top
