---
- name: Show the state of cluster DNS
  ansible.builtin.import_tasks: run.yml
  vars:
    __cluster_dns_purpose: status
