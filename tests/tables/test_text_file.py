import pytest

from cvaudit.errors import CvauditWarning, InputError
from cvaudit.wording import command_line_wording

pytestmark = pytest.mark.filterwarnings("error")

CITIES = {
    "cp1252": ["Zürich", "Besançon", "São Paulo"],
    "cp1250": ["Łódź", "Kraków", "Gdańsk"],
    "cp1251": ["Москва", "Казань"],
    "cp932": ["東京", "大阪", "さいたま"],
}


def ending_in(cities, plain_rows=100):
    return "x,city\n" + "1.5,Paris\n" * plain_rows + "".join(f"2,{city}\n" for city in cities)


@pytest.mark.parametrize("encoding", CITIES)
def test_a_code_page_is_guessed_from_a_few_late_cells_and_named(read, encoding):
    cities = CITIES[encoding]

    with pytest.warns(CvauditWarning, match=f"read as .*'{cities[0]}'.*encoding="):
        table = read(ending_in(cities, plain_rows=30_000).encode(encoding))
    assert table["city"].tolist()[30_000:] == cities


@pytest.mark.parametrize("encoding", ["mac_roman", "cp850", "utf-8-sig", "utf-16-be"])
def test_the_named_encoding_is_used_without_a_warning(read, encoding):
    content = ending_in(["Genève"]).encode(encoding)

    assert read(content, encoding=encoding).iloc[-1].to_dict() == {"x": 2, "city": "Genève"}


def test_utf_8_that_starts_far_down_needs_no_warning(read):
    assert read(ending_in(["é"], plain_rows=30_000))["city"].iloc[-1] == "é"


@pytest.mark.parametrize(
    ("name", "encoding", "message"),
    [
        ("table.csv", "utf-8", "not all in utf-8.*--encoding cp1252"),
        ("table.csv", "western", "--encoding western names no encoding"),
        ("table.csv", "base64", "--encoding base64 names no encoding"),
        ("table.xlsx", "cp1252", "Leave out --encoding"),
    ],
)
def test_an_encoding_that_cannot_apply_is_refused(read, name, encoding, message):
    content = ending_in(["Genève"], plain_rows=30_000).encode("cp1252")

    with command_line_wording(), pytest.raises(InputError, match=message):
        read(content, name, encoding=encoding)
