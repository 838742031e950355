---
- name: Check the system
  ansible.builtin.import_tasks: check.yml

- name: Install the software
  environment: "{{ __bench_common_environment | combine(__bench_packages_unattended) }}"
  block:
    - name: Find what is missing, and refuse what cannot be had
      ansible.builtin.import_tasks: survey.yml

    - name: Install the packages
      ansible.builtin.import_tasks: packages.yml

    - name: Generate the locales
      ansible.builtin.import_tasks: locales.yml

    - name: Make the runner's environment
      ansible.builtin.import_tasks: environment.yml
