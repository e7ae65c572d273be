---
- name: Give cluster DNS back
  ansible.builtin.import_tasks: start.yml
  vars:
    __cluster_dns_restoring: true
