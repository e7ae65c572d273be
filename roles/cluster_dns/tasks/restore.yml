---
- name: Give cluster DNS back
  ansible.builtin.import_tasks: run.yml
  vars:
    __cluster_dns_purpose: restore
