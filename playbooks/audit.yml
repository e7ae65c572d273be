---
- name: Find out whether cluster DNS would survive
  hosts: all
  gather_facts: false
  tasks:
    - name: Audit cluster DNS
      ansible.builtin.import_role:
        name: clusterdns.coredns.cluster_dns
        tasks_from: audit
        rolespec_validate: false
