"""Labels as people keep them. samples.csv shows how they were read."""

import csv
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from helpers import command, identity, parse_model
from PIL import Image

NAMES = ["img1.png", "img2.png", "img10.png", "my cat.png"]
LABELS = [2, 0, 1, 2]


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    """Its three classes are red, green and blue."""
    folder = tmp_path_factory.mktemp("classifier")
    onnx.save(parse_model("(float[1, 3, 2, 2] x) => (float[] y) { y = GlobalMaxPool(x) }"), folder / "m.onnx")
    command("compile", folder / "m.onnx", "-o", folder / "m.vta")
    return folder / "m.vta"


@pytest.fixture(autouse=True)
def photos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_pictures("photos", NAMES)


def save_pictures(folder, names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (2, 2), "blue").save(Path(folder, name))


def as_read(classifier, labels, source="photos"):
    command("run", classifier, "--input", source, "--labels", labels, "--output", "out")
    with open("out/samples.csv", newline="") as table:
        return [int(row["label"]) for row in csv.DictReader(table)]


def refusal(classifier, labels, source="photos"):
    return command("run", classifier, "--input", source, "--labels", labels, status=1)


TABLES = {
    "a column": "2\n0\n1\n2\n",
    "a row": "2, 0, 1, 2",
    "savetxt": "# label\n2.000000e+00\n0.000000e+00\n1.000000e+00\n2.000000e+00\n",
    "title and empty rows": "Results of March\r\n\r\nLabel\r\n2\r\n   \r\n0 \r\n1\r\n2\r\n\r\n",
    "old Mac": "2\r0\r1\r2\r",
    "pandas": ",label\n0,2\n1,0\n2,1\n3,2\n",
    "numbered": "1\t2\n2\t0\n3\t1\n4\t2\n",
    "other numbers": "age;Class ID;weight\n1;2;0,5\n1;0;1,5\n2;1;1\n0;2;2\n;;\n",
    "one-hot": "0,0,1\n1,0,0\n0,1,0\n0,0,1\n",
    "names": "img10.png,1\nmy cat.png,2\nimg2.png,0\nimg1.png,2\n",
    "names last": 'sep=;\n"label"; "file"\n"1"; "img10.png"\n2; my cat.png\n0; img2.png\n2; img1.png\n',
    "names and spaces": "file label\nimg10.png 1\nmy cat.png  2\nimg2.png 0\nimg1.png 2\n",
    "names without extensions": "image|digit\nimg10|1\nmy cat|2\nimg2|0\nimg1|2\n",
    "names and colons": "img10.png: 1\nmy cat.png: 2\nimg2.png: 0\nimg1.png: 2\n",
    "other names, in order": "name,label\nshot1,2\nshot2,0\nshot10,1\nshot11,2\n",
    "Windows paths": "C:\\photos\\IMG10.PNG,1\n.\\my cat.png,2\nphotos/img2.png,0\nimg1.png,2\n",
    "more names than files": "img10.png,1\nabsent.png,1\nmy cat.png,2\nimg2.png,0\nimg1.png,2\n",
    "class names too": "file,class,label\nimg10.png,b,1\nmy cat.png,c,2\nimg2.png,a,0\nimg1.png,c,2\n",
}


@pytest.mark.parametrize("form", TABLES)
def test_a_table_in_any_form_gives_the_same_labels(classifier, form):
    for name, encoding in ("y.txt", "utf-8"), ("y.CSV", "utf-8-sig"), ("y.tsv", "utf-16"):
        Path(name).write_bytes(TABLES[form].encode(encoding))
        assert as_read(classifier, name) == LABELS


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("2\n0\n1\n", "3 labels do not match the 4 samples"),
        ("label\nn/a\n0\n1\n2\n", "line 2 ('n/a') has no number"),
        ("2\n0\nn/a\n1\n2\n", "line 3 has 'n/a'"),
        ("2\n0\n1.5\n2\n", "line 3 is 1.5"),
        ("2\n0\n-1\n2\n", "line 3 is -1"),
        ("3\n1\n2\n3\n", "only 3 classes, which count from 0"),
        ("2,1\n0,1\n1,0\n2,2\n", "any could be the class"),
        ("x,y\n1,2\n1,0\n0,1\n2,2\n", "any could be the class"),
        ("id,label\n3,2\n1,0\n0,1\n2,2\n", "another order"),
        ("id,label\n103,2\n101,0\n100,1\n102,2\n", "column 1 names none of the samples' files"),
        (",label\n3,2\n1,0\n0,1\n2,2\n", "column 1 names none of the samples' files"),
        ("label,file\n2,shot4\n0,shot2\n1,shot1\n2,shot3\n", "column 2 names none of the samples' files"),
        ("1,1,0\n1,0,0\n0,1,0\n0,0,1\n", "not one-hot"),
        ("blue\nred\ngreen\nblue\n", "no class numbers"),
        ("0,blue\n1,red\n2,green\n3,blue\n", "no column of class numbers"),
        ("a.png,2\nb.png,0\nc.png,1\nd.png,2\n", "no line gives a label for photos/img1.png"),
        (TABLES["names"] + "img2.png,1\n", "lines 3 and 5 give different labels"),
    ],
)
def test_a_wrong_or_ambiguous_table_is_refused_with_its_cause(classifier, text, cause):
    Path("y.csv").write_text(text)
    message = refusal(classifier, "y.csv")
    assert "y.csv" in message
    assert cause in message


def test_equal_names_are_told_apart_by_their_folders(classifier):
    save_pictures("val", ["a/1.png", "b/1.png"])
    Path("y.csv").write_text("train/b/1.png,0\nval/b/1.png,1\nval/a/1.png,2\n")
    assert as_read(classifier, "y.csv", "val") == [2, 1]
    Path("y.csv").write_text("1.png,1\n")
    assert "could be val/a/1.png or val/b/1.png" in refusal(classifier, "y.csv", "val")
    Path("y.csv").write_text("a/1.png,1\nc/1.png,1\n")
    assert "no line gives a label for val/b/1.png" in refusal(classifier, "y.csv", "val")


@pytest.mark.parametrize("heading", ["id", "image", "File name"])
def test_an_id_names_the_file_of_that_number(classifier, heading):
    save_pictures("val", ["1.png", "2.png", "3.png"])
    Path("y.csv").write_text(f"{heading},label\n3,0\n1,1\n2,2\n")
    assert as_read(classifier, "y.csv", "val") == [1, 2, 0]


def test_one_hot_arrays_and_a_runs_own_list_serve_as_labels(classifier):
    np.save("y.npy", np.eye(3, dtype=bool)[LABELS])
    assert as_read(classifier, "y.npy") == LABELS
    Path("out/samples.csv").rename("y.csv")
    assert as_read(classifier, "y.csv") == LABELS


def test_class_folders_go_by_their_numbers_or_by_their_order(classifier):
    save_pictures("numbered", ["02/a.png", "1/a.png", "1/more/b.png"])
    assert as_read(classifier, "folders", "numbered/") == [1, 1, 2]
    save_pictures("named", ["ant/a.png", "cat/a.png"])
    assert "2 class folders, but the model has 3" in refusal(classifier, "folders", "named")
    Path("named/bee").mkdir()
    assert as_read(classifier, "folders", "named") == [0, 2]
    save_pictures("as_text", ["class1/a.png", "class2/a.png", "class10/a.png"])
    assert as_read(classifier, "folders", "as_text") == [0, 2, 1]
    save_pictures("named", ["stray.png"])
    assert "stray.png" in refusal(classifier, "folders", "named")
    assert "a folder for each class" in refusal(classifier, "folders")


def test_labels_are_counted_before_the_run(classifier):
    Path("photos/z.png").write_text("no picture, as the run would find")
    np.save("y.npy", LABELS)
    assert "4 labels do not match the 5 samples" in refusal(classifier, "y.npy")


def test_top_5_is_reported_and_nan_is_no_class():
    onnx.save(identity([1, 8]), "m.onnx")
    falling = np.arange(8, 0, -1, dtype=np.float32)
    np.save("x.npy", [falling, falling, falling, falling * np.nan, falling * 0])
    np.save("y.npy", [0, 4, 5, 0, 7])
    text = command("run", "m.onnx", "--input", "x.npy", "--labels", "y.npy", "--report", "r.json")
    report = json.loads(Path("r.json").read_text())
    assert (report["accuracy"], report["accuracy_top5"]) == (1 / 5, 2 / 5)
    assert "top-5" in text
    assert "NaN" in text
