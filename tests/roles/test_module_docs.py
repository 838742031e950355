"""Every module has text for ansible-doc, and that text has the options that the module takes."""

import importlib
import json

import pytest
import yaml

from tests.paths import CHECKOUT
from tests.plays import ansible

NAMES = sorted(path.stem for path in CHECKOUT.glob("plugins/modules/*.py"))
KEYS = ("type", "elements", "required", "default", "choices")


class ConstructedError(Exception):
    pass


def declared(options):
    return {name: {key: own.get(key) for key in KEYS} for name, own in options.items()}


@pytest.mark.parametrize("name", NAMES)
def test_the_documented_options_are_the_real_ones(name, monkeypatch):
    module = importlib.import_module(f"plugins.modules.{name}")

    def stop(argument_spec, **_):
        raise ConstructedError(argument_spec)

    monkeypatch.setattr(module, "AnsibleModule", stop)
    with pytest.raises(ConstructedError) as raised:
        module.main()
    documented = yaml.safe_load(module.DOCUMENTATION)["options"]
    assert declared(documented) == declared(raised.value.args[0])
    # In YAML's short form, a comma outside quotes would start another key.
    for entry in (*documented.values(), *yaml.safe_load(module.RETURN).values()):
        assert entry.keys() <= {*KEYS, "description", "returned"}


@pytest.mark.slow
def test_ansible_doc_shows_them_all():
    shown = json.loads(ansible("doc", "--json", "--module-path=plugins/modules", *NAMES))
    for name in NAMES:
        assert shown[name]["doc"]["module"] == name
        assert name in shown[name]["examples"]
        assert shown[name]["return"]
