---
- name: Audit cluster DNS
  ansible.builtin.import_tasks: begin.yml
  vars:
    __cluster_dns_purpose: audit
