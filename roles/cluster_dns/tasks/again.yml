---
- name: Choose the hosts anew
  ansible.builtin.import_tasks: select.yml

- name: Work on the cluster
  ansible.builtin.import_tasks: work.yml
