"""The only code that calls Ansible."""
