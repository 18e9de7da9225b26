"""A user's folder of tables, laid over ours."""

import pytest

from policysvc.inventory.clouds.facts import load_facts
from policysvc.model.errors import ConfigError
from policysvc.providers.keys import KeyDefinition, KeyPart

HEADER = "type\tname_attribute\tscope\n"
WIDGET = "acme_widget\tname\tglobal\n"


def folder_with(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, content in tables.items():
        (folder / f"{name}.tsv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def test_a_row_adds_a_type_and_keeps_ours(tmp_path):
    facts = load_facts([folder_with(tmp_path, name_scopes=HEADER + WIDGET)])
    assert facts.name_of("acme_widget") == KeyDefinition(
        "name", (KeyPart("name", "", False),), "global", (), "", "", "acme_widget", ""
    )
    assert facts.identity("aws_sqs_queue") == load_facts().identity("aws_sqs_queue")
    assert facts.revision != load_facts().revision


def test_a_row_replaces_ours_and_the_later_folder_wins(tmp_path):
    first = folder_with(tmp_path / "first", name_scopes=HEADER + "aws_sqs_queue\tname\tglobal\n")
    second = folder_with(tmp_path / "second", name_scopes=HEADER + "aws_sqs_queue\tname\taccount\n")
    assert load_facts([first, second]).name_of("aws_sqs_queue").scope == "account"
    assert load_facts().name_of("aws_sqs_queue").scope == "region"


def test_an_empty_column_of_ones_own_is_ignored(tmp_path):
    facts = load_facts([folder_with(tmp_path, name_scopes=HEADER.replace("\n", "\tnotes\n") + WIDGET)])
    assert facts.name_of("acme_widget").scope == "global"


def test_a_row_is_removed_by_its_key(tmp_path):
    facts = load_facts([folder_with(tmp_path, name_scopes="type\tremove\naws_sqs_queue\tyes\n")])
    assert (facts.identity("aws_sqs_queue").is_covered, facts.identity("aws_sns_topic").is_covered) == (False, True)


def test_a_row_without_a_scope_changes_only_its_own_cells(tmp_path):
    facts = load_facts([folder_with(tmp_path, keys="type\tcase\naws_sqs_queue\tinsensitive\n")])
    assert facts.name_of("aws_sqs_queue") == load_facts().name_of("aws_sqs_queue")._replace(case="insensitive")


def test_a_provider_of_ones_own_has_generated_rows_and_corrections(tmp_path):
    header = "type\twhat\tkey\tscope\timport_id\n"
    rows = (
        "acme_widget\tname\tspec.name\taccount\t{spec.name}\nacme_gear\tid\t\tassigned\nacme_cog\tid\tsize\taccount\n"
    )
    (tmp_path / "acme").mkdir()
    folder_with(tmp_path / "acme/generated", keys=f"# Generated.\n{header}{rows}")
    folder_with(tmp_path / "acme", keys=f"{header}acme_widget\tslot\tslot\tregion\nacme_cog\tname\tname\tglobal\n")
    widget, gear, cog = (load_facts([tmp_path]).identity(f"acme_{name}") for name in ("widget", "gear", "cog"))
    assert ([key.what for key in widget.keys], widget.import_id) == (["name", "slot"], "{spec.name}")
    assert (gear.is_assigned, gear.keys) == (True, ())
    assert [key.what for key in cog.keys] == ["name"]


def test_a_new_cloud_gets_regions(tmp_path):
    facts = load_facts([folder_with(tmp_path, regions="cloud\tregion\tnicknames\nacme\tfr-par\tparis, france\n")])
    assert facts.regions["acme"]["fr-par"].nicknames == ("paris", "france")


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param("\ufeff" + HEADER + WIDGET, id="BOM"),
        pytest.param((HEADER + WIDGET).replace("\n", "\r\n"), id="CRLF"),
        pytest.param(HEADER + "\n" + WIDGET + "\t\t\n", id="blank rows"),
        pytest.param(HEADER + WIDGET.strip(), id="no last newline"),
        pytest.param(HEADER + '"acme_widget"\tname \t"global"\t\n', id="spreadsheet quotes and padding"),
        pytest.param("scope\ttype\tname_attribute\nglobal\tacme_widget\tname\n", id="other column order"),
    ],
)
def test_a_file_as_editors_save_it_reads_like_a_clean_one(tmp_path, saved):
    clean = load_facts([folder_with(tmp_path / "clean", name_scopes=HEADER + WIDGET)])
    assert load_facts([folder_with(tmp_path / "saved", name_scopes=saved)]).revision == clean.revision


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({}, "holds no table of cloud facts"),
        ({"names": HEADER + WIDGET}, "names.tsv is not a table of cloud facts. The tables are keys"),
        ({"name_scopes": HEADER + "acme_widget\tname\tworld\n"}, "name_scopes.tsv:2: scope: 'world' is not one of"),
        ({"name_scopes": HEADER + WIDGET + "acme_gear\tname\n"}, "name_scopes.tsv:3: 'scope' is a required property"),
        ({"name_scopes": HEADER + "acme_widget\tname\tglobal\textra\n"}, ":2: the row has more cells"),
        ({"name_scopes": HEADER.replace("\n", "\tcolour\n") + "a\tname\tglobal\tred\n"}, "'colour' is not a column"),
        ({"name_scopes": (HEADER + WIDGET).replace("\t", "  ")}, "Columns are separated by tabs"),
        ({"name_scopes": (HEADER + WIDGET).encode("utf-16")}, "cannot be read as tab-separated UTF-8 text"),
        ({"name_scopes": HEADER}, "name_scopes.tsv has no rows"),
        ({"name_scopes": WIDGET}, "'acme_widget' is not a column"),
        ({"name_scopes": ""}, "name_scopes.tsv has no rows"),
        ({"keys": "type;what;key;scope\nacme_gear;name;name;global\n"}, ":1: 'type;what;key;scope' is not a column"),
        ({"keys": "Type\tWhat\nacme_gear\tname\n"}, ":1: 'Type' is not a column"),
        ({"name_scopes": HEADER + "acme_gear\tname\tparent\n"}, "'scope_attributes' is a required property"),
        (
            {"name_scopes": HEADER + "acme_gear\tmetadata.name\tglobal\n"},
            "name_attribute: 'metadata.name' does not match",
        ),
        ({"name_scopes": "type\tremove\naws_sqs_queu\tyes\n"}, "no row to remove has type 'aws_sqs_queu'"),
        (
            {"place_words": "role\tword\npoints_away\tMirror of\n"},
            "place_words.tsv:2: word: 'Mirror of' does not match",
        ),
        ({"keys": "type\tcase\naws_sqs_queu\tinsensitive\n"}, "no row to change has type 'aws_sqs_queu'"),
        ({"keys": "type\twhat\tkey\tscope\nacme_gear\tname\ta,b\tglobal\n"}, "key: 'a,b' does not match"),
        ({"place_words": "role\tword\naway_from_module\ta*b\n"}, "word: 'a*b' does not match"),
        ({"place_words": "role\tword\npoints\tmirror\n"}, "role: 'points' is not one of"),
        ({"attribute_roles": "type\trole\nacme_me\tprovider_region\n"}, "'attribute' is a required property"),
        ({"fixed_regions": "type\treferrer\tregion\treason\na\tb\tus-east-1\tWhy.\n"}, "'attribute' is a dependency"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, tables, message):
    with pytest.raises(ConfigError) as refusal:
        load_facts([folder_with(tmp_path, **tables)])
    assert message in str(refusal.value)
