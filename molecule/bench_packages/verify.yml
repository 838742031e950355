---
- name: Check what the role installed, and what it refuses
  hosts: pgbench_hosts
  gather_facts: false
  tasks:
    - name: Check that the host is another machine
      ansible.builtin.import_tasks: tasks/remote.yml

    - name: Try what must be refused
      ansible.builtin.include_tasks: tasks/refusal.yml
      loop_control:
        loop_var: case
        label: "{{ case.name }}"
      loop:
        - {name: a plain user, entry: check, become: false, says: needs root}
        - name: an old release
          entry: check
          oldest: {Debian: "99", Ubuntu: "99.04"}
          says: cannot be provisioned
        - {name: a removal, extra: [hello, tree-], says: "'tree-' is not the name of a package"}
        - {name: an unknown package, extra: [hello, sysbenhc], says: Unable to locate package sysbenhc}
        - {name: a server, extra: [hello, postgresql], says: a server that starts at every boot}
        - {name: an unknown locale, locales: [fr_FR, xx_XX], says: unknown locale 'xx_XX'}

    - name: Use the software as a plain user, and find nothing of what was refused
      ansible.builtin.shell: |
        set -ex
        /opt/pgbenchctl/venv/bin/python -c 'import psycopg, rattler'
        sysbench --version
        tree --version
        pkg-config --exists icu-uc liblz4 liburing zlib
        test "$(LC_ALL=en_US.UTF-8 locale charmap)" = UTF-8
        test "$(LC_ALL=de_DE@euro locale charmap)" = ISO-8859-15
        test "$(LC_ALL=fr_FR locale charmap)" != ISO-8859-1
        grep -x 'de_DE@euro ISO-8859-15' /etc/locale.gen
        test ! -e /usr/bin/hello
        test ! -e /usr/lib/postgresql
      changed_when: true

    - name: Check that the role asks for the libraries that the project does
      vars:
        checkout: "{{ playbook_dir }}/../.."
        role: "{{ lookup('ansible.builtin.file', checkout + '/roles/bench_packages/vars/main.yml') }}"
      ansible.builtin.assert:
        that: item | to_json in lookup('ansible.builtin.file', checkout + '/pyproject.toml')
        quiet: true
      loop: "{{ (role | from_yaml)['__bench_packages_requirements'] }}"
