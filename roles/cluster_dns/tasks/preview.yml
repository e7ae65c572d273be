---
- name: Probe
  ansible.builtin.import_tasks: probe.yml

- name: Show the change to the files
  ansible.builtin.import_tasks: files.yml

- name: Sum up
  ansible.builtin.import_tasks: summary.yml
