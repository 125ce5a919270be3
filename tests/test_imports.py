"""No module of the package imports itself through others, even for typing or inside a function."""

import subprocess
import sys
from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def modules_in_import_order(package):
    """Sort a package's modules so that each follows those that it imports, or raise CycleError."""
    graph = grimp.build_graph(package, exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    return list(TopologicalSorter(imports).static_order())


def test_the_source_has_no_import_cycle():
    order = modules_in_import_order("turncredit")
    assert order.index("turncredit.errors") < order.index("turncredit.cli.main")


@pytest.mark.parametrize("guard", ["if TYPE_CHECKING:", "def later():"])
def test_a_cycle_is_found_where_python_would_not_trip_over_it(tmp_path, monkeypatch, guard):
    package = tmp_path / "circular"
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "first.py").write_text("from circular import second\n")
    (package / "second.py").write_text(f"{guard}\n    from circular.first import name\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(CycleError):
        modules_in_import_order("circular")


def test_planning_imports_no_library_that_takes_a_second_to_load():
    script = (
        "import sys, turncredit.workflow.run; from turncredit.results import target;"
        "[target.target_named(name) for name in target.target_names()];"
        "print(*{'scipy.stats', 'matplotlib.pyplot', 'seaborn', 'torch'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
