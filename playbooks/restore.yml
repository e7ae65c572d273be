---
- name: Give cluster DNS back to the distribution
  hosts: all
  gather_facts: false
  tasks:
    - name: Restore cluster DNS
      ansible.builtin.import_role:
        name: clusterdns.coredns.cluster_dns
        tasks_from: restore
        rolespec_validate: false
