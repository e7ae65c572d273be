---
- name: Require an inventory
  ansible.builtin.import_playbook: require_hosts.yml

- name: Make cluster DNS highly available
  ansible.builtin.import_playbook: ../../playbooks/site.yml
