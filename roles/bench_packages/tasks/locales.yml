---
# An upgrade of glibc keeps only the locales that are listed here.
- name: Add to /etc/locale.gen
  ansible.builtin.lineinfile:
    path: /etc/locale.gen
    line: "{{ item }}"
    create: true
    mode: "0644"
  loop: "{{ __bench_packages_missing_lines }}"

# locale-gen would rebuild every locale, under the feet of the programs that use them.
- name: Generate the locale
  vars:
    __bench_packages_spelling: "{{ item | split | first }}"
  ansible.builtin.command:
    argv:
      - localedef
      - --inputfile={{ __bench_packages_spelling | regex_replace('[.][^@]*', '') }}
      - --charmap={{ item | split | last }}
      - "{{ __bench_packages_spelling }}"
  loop: "{{ __bench_packages_missing_lines }}"
  changed_when: true
