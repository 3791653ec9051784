import pytest

from logitkit.errors import InputError


@pytest.mark.usefixtures("small_blocks")
def test_a_late_byte_of_another_encoding_is_named(read):
    content = ("city,n\n" + "Leeds,1\n" * 400 + "Málaga,2\n").encode("cp1252")
    with pytest.raises(InputError, match=r"Line 402.*encoding="):
        read(content)
    assert read(content, encoding="cp1252").column("city").text()[-1].as_py() == "Málaga"


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("cell", ["✓", "$%^", "ÉÈÀ", "°C", "€€", "東京", "Москва", "😀"])
@pytest.mark.parametrize("name", ["a", "ab", "abc"])
def test_utf8_is_never_taken_for_anything_else_wherever_a_block_ends(read, cell, name):
    table = read(f"{name},x\n" + f"{cell},{cell}\n" * 50)
    assert (table.column("x").text().to_pylist(), table.notes) == ([cell] * 50, ())


WESTERN = [
    "São Paulo/España/crème", "£3/£45/£6", "20 °C/3 °C/none", "Zoë/Ann/Bob", "Málaga/Logroño/Cádiz", "12 €/4 €/1 €",
    "Zürich/Genève/Bern", "Århus/København/Odense", "Tromsø/Bodø/Oslo", "très bien/moyen/mauvais", "naïve/x/y",
    "Reykjavík/Þingvellir/Hafnarfjörður", "Città/Forlì/Cantù", "µg/m²/½", "¥300/¥20/¥1", "Škoda/Citroën/Ford",
    "€3/2 \xd7 4/Acme®",
]  # fmt: skip
OTHERS = [
    ("cp1250", "Łódź/Kraków/Gdańsk"), ("cp1250", "Plzeň/České Budějovice/Přerov"), ("cp1251", "Москва/Казань/Омск"),
    ("cp1253", "Αθήνα/Πάτρα/Βόλος"), ("cp1254", "İstanbul/Muğla/Eskişehir"), ("cp1255", "ירושלים/חיפה/אילת"),
    ("cp1256", "القاهرة/دبي/الرياض"), ("gbk", "北京/上海/广州"), ("big5", "台北/高雄/台中"),
    ("cp932", "東京/大阪/名古屋"), ("cp949", "서울/부산/대구"),
]  # fmt: skip


@pytest.mark.parametrize(("encoding", "words"), [*(("cp1252", words) for words in WESTERN), *OTHERS])
def test_code_pages_are_recognised_however_much_plain_text_comes_first(read, encoding, words):
    cells = words.split("/")
    plain = "".join(f"{row},Month-to-month\n" for row in range(12_000))
    table = read(("n,x\n" + plain + "".join(f"1,{cell}\n" for cell in cells)).encode(encoding))
    assert table.column("x").original()[-3:].to_pylist() == cells
    assert "encoding=" in table.notes[0]


@pytest.mark.parametrize("name", ["Größe", "año", "price £", "µg/m³", "Min °C to max °C", "âge et durée"])
def test_a_western_header_above_numbers_is_read_as_western(read, name):
    content = f"{name},y\n" + "".join(f"{row / 7:.3f},{row % 2}\n" for row in range(500))
    assert read(content.encode("cp1252")).columns == (name, "y")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("words", ["Gießen/Øst/Übach", "Gießen/€5/Øst", "東京/大阪/😀"])
def test_a_byte_order_mark_is_believed(read, encoding, words):
    cells = words.split("/")
    table = read(("\ufeffn\tx\r\n" + "".join(f"1\t{cell}\r\n" for cell in cells)).encode(encoding))
    assert table.column("x").text().to_pylist() == cells


@pytest.mark.parametrize(("encoding", "cell"), [("utf-16-le", "Zoë"), ("utf-16-be", "Zoe")])
def test_utf16_without_its_mark_must_be_named(read, encoding, cell):
    content = f"n,x\n1,{cell}\n".encode(encoding)
    with pytest.raises(InputError, match="encoding="):
        read(content)
    assert read(content, encoding=encoding).column("x").text().to_pylist() == [cell]
