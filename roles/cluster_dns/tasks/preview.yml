---
- name: Show the files
  ansible.builtin.import_tasks: files.yml

- name: Report
  ansible.builtin.import_tasks: report.yml
