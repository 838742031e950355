---
# pgbenchctl/hosts/records.py says why a record travels in another alphabet.
- name: Return a record to pgbenchctl
  ansible.builtin.set_stats:
    aggregate: false
    data:
      record: "{{ (pgbenchctl_record | to_json(ensure_ascii=true)).translate(pgbenchctl_alphabet) }}"
