"""A playbook touches only the hosts that it is given, and only those of the group."""

import json

import pytest

from pgbenchctl.hosts.access import Access
from pgbenchctl.hosts.ansible import Ansible
from pgbenchctl.model.options.hosts import LoginOptions

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("hosts", "reached"), [(["one:two", "gone", "outside"], ["one:two"]), (["gone"], [])]
)
def test_a_host_that_has_left_the_group_gets_an_error(tmp_path, hosts, reached):
    inventory = {
        "all": {"vars": {"ansible_connection": "local"}, "hosts": {"outside": {}}},
        "pgbench_hosts": {"hosts": {"one": {}, "two": {}, "one:two": {}}},
    }
    (tmp_path / "hosts.json").write_text(json.dumps(inventory))
    with Ansible(Access.of(LoginOptions(inventory=[f"{tmp_path}/hosts.json"]))) as ansible:
        outcome = ansible.play(None, hosts=hosts)
    assert list(outcome.finished) == reached
    messages = {host: error.message for host, error in outcome.errors.items()}
    left = set(hosts) - set(reached)
    assert messages == dict.fromkeys(left, "it is not in the group pgbench_hosts")
