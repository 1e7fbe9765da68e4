import ast

import pytest

from tests.helpers import ROOT

MAY_IMPORT = {
    "tools": {"gcnma", "pcgat", "pointcore"},
    "gcnma": {"pointcore"},
    "pcgat": {"pointcore"},
    "pointcore": set(),
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    forbidden = {*MAY_IMPORT, "benchmarks", "tests"} - MAY_IMPORT[package] - {package}
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
                )
                assert not forbidden & {name.partition(".")[0] for name in names}, path
