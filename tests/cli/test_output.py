import json

import yaml

from tidegate.cli.output import print_data


def test_data_is_printed_as_the_libraries_would_print_it_whole(capsys):
    texts = ["7", "yes", "", "null", "a: b", "two\nlines", "caf\xe9", "word " * 30]
    data = {"texts": texts, "others": (7, 1e20, 0.5, True, None), "empty": [{}, []], "deep": [{"pairs": [[1, 2]]}]}
    print_data(data, "yaml")
    assert capsys.readouterr().out == yaml.safe_dump(data, sort_keys=False)
    print_data(data, "json")
    assert capsys.readouterr().out == json.dumps(data, indent=2) + "\n"
