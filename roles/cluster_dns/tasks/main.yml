---
- name: Manage cluster DNS
  ansible.builtin.import_tasks: start.yml
  vars:
    __cluster_dns_restoring: false
