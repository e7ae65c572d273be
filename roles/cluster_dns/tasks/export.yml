---
- name: Export cluster DNS
  ansible.builtin.import_tasks: run.yml
  vars:
    __cluster_dns_purpose: export
