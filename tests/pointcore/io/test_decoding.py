import pytest

from pointcore.io.decoding import decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("word", ["Stärke", "é", "°C m²", "€<,-~~+", "“Ærø”", ""])
@pytest.mark.parametrize("rows", [0, 5000])
def test_text_comes_back_from_each_encoding(encoding, word, rows):
    text = "1.5,2,3,a\r\n" * rows + f"1,2,3,{word}\n"
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("text", ["1,2,3,√\n1,2,3,😀\n", "№<_\n±\n", "# coding: cp1252\né", "道路", ""])
def test_utf_8_wins_however_odd_it_looks(text):
    assert decode(text.encode()) == text


def test_any_bytes_decode():
    assert decode(b"x y z\n" + bytes(range(256))).startswith("x y z\n")
