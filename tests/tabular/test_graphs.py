import pytest

from service.errors import Invalid
from service.tabular.arms import parse_arms, parse_guesses
from service.tabular.graphs import parse_network

GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="w" for="edge" attr.name="weight" attr.type="double"><default>1</default></key>
<graph edgedefault="directed"><node id="p"/><node id="q"/>
<edge source="q" target="p"><data key="w">3</data></edge><edge source="q" target="p"/>
</graph></graphml>"""
GML = 'graph [ node [ id 0 label "Köln" ] node [ id 1 label "{}" ] edge [ source 0 target 1 ] ]'


def test_edges_are_named_by_their_ends():
    data = b"Source,Target,weight\np,q,3\np,q,1\np,q (2),2\n"
    assert parse_arms(data)[0] == {"name": "p-q", "source": "p", "target": "q"}
    assert parse_guesses(data).means == {"p-q": 3, "p-q (2)": 1, "p-q (2) (2)": 2}
    assert parse_guesses(data, use_weights=False).means == {}
    with pytest.raises(Invalid, match="line 5: the target is blank"):
        parse_arms(data + b"Total,,6\n")


def test_graphml_keeps_directions_parallel_edges_and_weights():
    network = parse_network(GRAPHML.encode(), "GraphML")
    assert network.arms[1] == {"name": "q-p (2)", "source": "q", "target": "p"}
    assert network.guesses().means == {"q-p": 3, "q-p (2)": 1}
    assert network.is_directed


@pytest.mark.parametrize(("label", "name"), [("Bonn", "Köln-Bonn"), ("Köln", "0-1")])
def test_gml_labels_name_nodes_if_they_differ(label, name):
    (arm,) = parse_network(GML.format(label).encode(), "GML").arms
    assert arm["name"] == name


@pytest.mark.parametrize("format", ["GraphML", "GML"])
@pytest.mark.parametrize("data", [b"", b"\xff", b"name\na\n", GRAPHML[:200].encode(), b"graph [ ]"])
def test_a_bad_graph_is_refused(format, data):
    with pytest.raises(Invalid, match=f"cannot be read as {format}|no edges"):
        parse_network(data, format)


@pytest.mark.parametrize(
    ("text", "weight"), [("1e-05", 1e-5), ("-2E+3", -2000), ("1.5e-05", 1.5e-5)]
)
def test_gml_reads_powers_of_ten_but_not_in_names(text, weight):
    gml = GML.format("1e5").replace("target 1", f"target 1 weight {text}")
    assert parse_network(gml.encode(), "GML").guesses().means == {"Köln-1e5": weight}


@pytest.mark.parametrize("kind", ["", 'yfiles.foldertype="group"'])
def test_graphml_keeps_the_edges_of_nested_graphs(kind):
    inner = '<node id="s"><graph><node id="t"/><edge source="t" target="p"/></graph></node>'
    nested = f"""<node id="g" {kind}><graph edgedefault="directed"><node id="r"/>{inner}
        <edge source="p" target="r"><data key="w">5</data></edge></graph></node>"""
    text = GRAPHML.replace('<node id="q"/>', f'<node id="q"/>{nested}')
    means = parse_network(text.encode(), "GraphML").guesses().means
    assert means == {"p-r": 5, "t-p": 1, "q-p": 3, "q-p (2)": 1}


def test_a_second_graph_is_not_passed_over():
    with pytest.raises(Invalid, match="2 graphs"):
        parse_network(GRAPHML.replace("</graphml>", "<graph/></graphml>").encode(), "GraphML")
