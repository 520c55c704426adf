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
