---
- name: Give cluster DNS back
  ansible.builtin.import_tasks: begin.yml
  vars:
    __cluster_dns_purpose: restore
