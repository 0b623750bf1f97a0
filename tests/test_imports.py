import grimp
import networkx


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("eqcombine", cache_dir=None)
    # The package itself imports its public names only when they are first used.
    modules = graph.modules - {"eqcombine"}
    imports = networkx.DiGraph(
        (module, other)
        for module in modules
        for other in graph.find_modules_directly_imported_by(module)
    )
    assert imports.number_of_edges() > len(modules)
    assert [each for each in networkx.strongly_connected_components(imports) if len(each) > 1] == []
