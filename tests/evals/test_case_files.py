"""Cases in the forms in which spreadsheets and editors save them."""

from zipfile import ZipFile

import pytest

from router.errors import ConfigError, InputError
from router.evals.cases import load_cases


def load(path):
    return [(c.message, c.reply_contains) for c in load_cases(path, ["default"], ["default"])]


def write_workbook(path, **sheets):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{value}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
    linked = "".join(
        f'<Relationship Id="{n}" Type="{kind}/worksheet" Target="worksheets/{n}.xml"/>'
        for n in sheets
    )
    main = f'<Relationship Id="a" Type="{kind}/officeDocument" Target="xl/workbook.xml"/>'
    with ZipFile(path, "w") as book:
        book.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{kind}"><sheets>{listed}</sheets></workbook>'
        )
        book.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{linked}</Relationships>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            text = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
            book.writestr(f"xl/worksheets/{name}.xml", text)


@pytest.mark.parametrize(
    ("encoding", "message"),
    [
        ("cp1252", "Où est ma café?"),
        ("cp1252", "It\u2019s late"),
        ("cp1252", "It costs £5"),
        ("cp1252", "Refund €20"),
        ("cp1252", "Größe ändern"),
        ("cp1252", "¿Dónde está mi pedido, señor?"),
        ("cp1252", "Não recebi a informação"),
        ("cp1252", "José"),
        ("cp1252", "Noël à Paris"),
        ("cp1252", "naïve"),
        ("cp1250", "Gdzie zamówienie? Proszę"),
        ("cp932", "請求書を送ってください"),
        ("cp932", "返金"),
        ("cp932", "パスワードを忘れた"),
        ("cp1251", "Где мой заказ?"),
        ("utf-16", "Où est 注文?"),
        ("utf-16-le", "Where is it?"),
        ("utf-16-be", "Where is it?"),
    ],
)
@pytest.mark.parametrize("english", ["", "Why was I billed twice?;default\r\n" * 30], ids=len)
def test_a_table_opens_in_the_encoding_of_its_spreadsheet(tmp_path, encoding, message, english):
    text = f"message;route\r\n{english}{message};default\r\n"
    (file := tmp_path / "c.csv").write_bytes(text.encode(encoding))
    assert load(file)[-1] == (message, "")


def test_utf_8_with_a_stray_byte_is_not_taken_for_another_encoding(tmp_path):
    text = "message,route\n" + "Où est ma café à côté?,default\n" * 9
    (file := tmp_path / "c.csv").write_bytes(text.encode() + b"caf\xe9,default\n")
    with pytest.raises(ConfigError, match="not UTF-8"):
        load(file)


def test_a_workbook_gives_the_one_sheet_that_holds_cases(tmp_path):
    rows = [["My cases"], ["Message", "Route", "Reply contains"], ["Où?", "default", 30]]
    write_workbook(file := tmp_path / "c.xlsx", notes=[["todo"]], cases=rows)
    assert load(file) == [("Où?", "30")]
    write_workbook(file, old=rows, new=rows)
    with pytest.raises(InputError, match="old and new"):
        load(file)
    file.write_text("message,route")
    with pytest.raises(InputError, match="not a spreadsheet"):
        load(file)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("refund  # must say so", "refund"),
        ("refund # note: always", "refund"),
        ("'a # b'  # quoted", "a # b"),
        ("order #123  # a number", "order #123"),
        ("Re: order", "Re: order"),
        ("# nothing yet", ""),
    ],
)
def test_a_comment_in_yaml_is_no_part_of_a_case(tmp_path, typed, meant):
    text = f"- message: hi\n  route: default  # the front\n  reply_contains: {typed}\n"
    (file := tmp_path / "c.yaml").write_text(text)
    assert load(file) == [("hi", meant)]


def test_yaml_pasted_from_a_web_page_opens(tmp_path):
    text = "- message: hi\n  route: \uff44efault\n".replace(" ", "\u00a0")
    (file := tmp_path / "c.yaml").write_text(text)
    assert load(file) == [("hi", "")]


@pytest.mark.parametrize(("name", "form"), [("c.json", "[\t%s]"), ("c.jsonl", "%s\n")])
def test_json_escapes_mean_what_json_says(tmp_path, name, form):
    (file := tmp_path / name).write_text(form % r'{"message":"\ud83d\ude00\/","route":"default"}')
    assert load(file) == [("😀/", "")]
