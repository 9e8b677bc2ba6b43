import json

from onyx.languages.catalog import Catalog
from onyx.server.describe import description, input_schema


def test_the_description_stays_small_with_many_languages(put, tmp_path):
    table = '[languages.lang%d]\nimage = "a:1"\nsource = "a"\nrun = ["a"]\ndescription = "%s"\n'
    roots = f"[files]\nproject_roots = ['{tmp_path}']\n"
    put({"images.toml": roots + "".join(table % (n, "é" * 500) for n in range(30))})
    catalog = Catalog(tmp_path)
    text = description(catalog)
    assert len(text) < 2000
    assert len(text.encode()) + len(json.dumps(input_schema(catalog))) < 4000
    assert "- lang29" in text
