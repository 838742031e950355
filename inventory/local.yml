---
# This is the default inventory, in which this machine is the only bench host.
pgbench_hosts:
  hosts:
    localhost:
      ansible_connection: local
      # It has psycopg and py-rattler. Discovery could pick any Python on PATH.
      ansible_python_interpreter: "{{ ansible_playbook_python }}"
